//! The report as JUnit XML: a suite for each skill, and a case for each named test.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Report, SkillReport, TestReport};
use crate::text::printable;

type Xml = Writer<Vec<u8>>;

impl Report {
    pub(crate) fn junit(&self) -> io::Result<String> {
        let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").write_inner_content(|xml| {
            self.skills.iter().try_for_each(|skill| suite(xml, skill))
        })?;
        String::from_utf8(xml.into_inner()).map(|xml| xml + "\n").map_err(io::Error::other)
    }
}

fn suite(xml: &mut Xml, skill: &SkillReport) -> io::Result<()> {
    let left_out = skill.left_out.as_ref().map(|reason| TestReport {
        name: if skill.is_foreign { "not_allowed" } else { "not_read_only" }.to_owned(),
        seconds: 0.0,
        result: super::TestResult::leave_out(reason),
    });
    let mut tests: Vec<_> = left_out.iter().map(|test| (skill.skill.clone(), test)).collect();
    for level in &skill.levels {
        tests.extend(level.tests.iter().map(|it| (format!("{}.{}", skill.skill, level.name), it)));
    }
    let count = |is_meant: fn(&TestReport) -> bool| {
        tests.iter().filter(|(_, test)| is_meant(test)).count().to_string()
    };
    let seconds: f64 = tests.iter().map(|(_, test)| test.seconds).sum();
    xml.create_element("testsuite")
        .with_attributes([
            ("name", skill.skill.as_str()),
            ("tests", &count(|_| true)),
            ("failures", &count(|test| test.result.failure.is_some())),
            ("errors", "0"),
            ("skipped", &count(|test| test.result.is_left_out())),
            ("time", &format!("{:.3}", seconds.abs())),
        ])
        .write_inner_content(|xml| {
            tests.iter().try_for_each(|(class, test)| case(xml, class, test))
        })
        .map(drop)
}

fn case(xml: &mut Xml, class: &str, test: &TestReport) -> io::Result<()> {
    let TestReport { name, seconds, result } = test;
    let (name, time) = (legal(name), format!("{seconds:.3}"));
    let case = xml.create_element("testcase");
    let case = case.with_attributes([("classname", class), ("name", &name), ("time", &time)]);
    let (element, text) = match result.explanation() {
        Some(explanation) => ("failure", legal(&explanation)),
        None if result.is_left_out() => ("skipped", legal(&result.notes.join("\n"))),
        None => return case.write_empty().map(drop),
    };
    let written = case.write_inner_content(|xml| {
        let message = ("message", text.lines().next().unwrap_or_default());
        let element = xml.create_element(element).with_attribute(message);
        element.write_text_content(BytesText::new(&text)).map(drop)
    });
    written.map(drop)
}

/// The text without the characters that XML cannot hold, even as escapes.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], " ")
}
