//! Reports as text for a terminal.

mod lights;
mod passport;
mod sample;

use anstyle::{AnsiColor, Style};
use skills_core::health::Light;

pub(crate) use lights::lights;
pub(crate) use passport::passport;
pub(crate) use sample::sample;

use crate::text::line;

fn style(light: Light) -> Style {
    match light {
        Light::Red => AnsiColor::Red.on_default().bold(),
        Light::Yellow => AnsiColor::Yellow.on_default().bold(),
        Light::Unmeasured => Style::new().dimmed(),
        Light::Green => AnsiColor::Green.on_default(),
    }
}
