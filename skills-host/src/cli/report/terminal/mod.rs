//! Reports as text for a terminal.

mod lights;
mod passport;
mod sample;

use anstyle::{AnsiColor, Style};
use skills_core::health::Light;

pub(crate) use lights::lights;
pub(crate) use passport::passport;
pub(crate) use sample::sample;

use super::Status;
use crate::text::line;

/// A skill's state in one word, with its style.
fn badge(status: &Status) -> (Style, String) {
    match status.shown_light() {
        Some(light) => (style(light), light.to_string()),
        None => (AnsiColor::Magenta.on_default().bold(), "suspended".to_owned()),
    }
}

fn style(light: Light) -> Style {
    match light {
        Light::Red => AnsiColor::Red.on_default().bold(),
        Light::Yellow => AnsiColor::Yellow.on_default().bold(),
        Light::Unmeasured => Style::new().dimmed(),
        Light::Green => AnsiColor::Green.on_default(),
    }
}
