//! Patterns in the small syntax that every model server and client reads alike.
//!
//! A server turns a pattern into a grammar. llama-server knows few escapes, and answers without any
//! grammar when it meets another, such as `\d` or `\-`.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem, GroupKind,
    RepetitionKind, RepetitionRange,
};

use crate::pattern::parse;

/// Anthropic refuses longer repeats, and xgrammar fails on some.
const LONGEST_REPEAT: u32 = 99;

/// What ECMA-262 counts as white space.
const SPACE: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";

/// A pattern with the same meaning in the small syntax, if there is one.
pub(super) fn respell(pattern: &str) -> Option<String> {
    let plain = spell(&Parser::new().parse(pattern).ok()?)?;
    // The parser's own syntax differs from ECMA-262 in corners such as `[--/]`.
    (plain == pattern || parse(&plain)? == parse(pattern)?).then_some(plain)
}

/// Whether a grammar can be made of the pattern: it must describe the whole string, and no
/// character that JSON writes with a backslash, which a grammar would demand without one.
pub(super) fn suits_a_grammar(pattern: &str) -> bool {
    fn is_grammar_safe(ast: &Ast) -> bool {
        match ast {
            Ast::Assertion(_) => false,
            Ast::Literal(literal) => !matches!(literal.c, '"' | '\\' | ..' '),
            Ast::ClassBracketed(class) if !class.negated => match &class.kind {
                ClassSet::Item(item) => !items(item).iter().any(is_quote_or_backslash),
                ClassSet::BinaryOp(_) => false,
            },
            Ast::Repetition(repetition) => is_grammar_safe(&repetition.ast),
            Ast::Group(group) => is_grammar_safe(&group.ast),
            Ast::Alternation(alternation) => alternation.asts.iter().all(is_grammar_safe),
            Ast::Concat(concat) => concat.asts.iter().all(is_grammar_safe),
            _ => true,
        }
    }
    let Ok(Ast::Concat(whole)) = &Parser::new().parse(pattern) else { return false };
    let [Ast::Assertion(start), inside @ .., Ast::Assertion(end)] = &whole.asts[..] else {
        return false;
    };
    (&start.kind, &end.kind) == (&AssertionKind::StartLine, &AssertionKind::EndLine)
        && inside.iter().all(is_grammar_safe)
}

fn is_quote_or_backslash(item: &ClassSetItem) -> bool {
    matches!(item, ClassSetItem::Literal(literal) if matches!(literal.c, '"' | '\\'))
}

fn items(item: &ClassSetItem) -> &[ClassSetItem] {
    match item {
        ClassSetItem::Union(union) => &union.items,
        one => std::slice::from_ref(one),
    }
}

fn spell(ast: &Ast) -> Option<String> {
    let each = |asts: &[Ast]| asts.iter().map(spell).collect::<Option<Vec<_>>>();
    let class = |is_negated, items| format!("[{}{items}]", if is_negated { "^" } else { "" });
    Some(match ast {
        Ast::Empty(_) => String::new(),
        Ast::Dot(_) => ".".to_owned(),
        Ast::Literal(literal) => escape(literal.c, r"^$.[]()|{}*+?\"),
        Ast::Assertion(assertion) if assertion.kind == AssertionKind::StartLine => "^".to_owned(),
        Ast::Assertion(assertion) if assertion.kind == AssertionKind::EndLine => "$".to_owned(),
        Ast::ClassPerl(perl) => class(perl.negated, members(perl).to_owned()),
        Ast::ClassBracketed(bracketed) => match &bracketed.kind {
            ClassSet::Item(item) => class(bracketed.negated, spell_items(item)?),
            ClassSet::BinaryOp(_) => return None,
        },
        Ast::Repetition(repetition) if repetition.greedy => {
            let repeated = match &*repetition.ast {
                // llama-server would repeat all the text before an escape, or only the last byte
                // of a character that has several.
                Ast::Literal(literal) if spell(&repetition.ast)?.len() > 1 && literal.c >= ' ' => {
                    class(false, in_class(literal.c))
                }
                other => spell(other)?,
            };
            repeated + &spell_count(&repetition.op.kind)?
        }
        Ast::Group(group) => match &group.kind {
            GroupKind::CaptureIndex(_) => format!("({})", spell(&group.ast)?),
            GroupKind::NonCapturing(flags) if flags.items.is_empty() => {
                format!("(?:{})", spell(&group.ast)?)
            }
            _ => return None,
        },
        Ast::Alternation(alternation) => each(&alternation.asts)?.join("|"),
        Ast::Concat(concat) => each(&concat.asts)?.concat(),
        _ => return None,
    })
}

fn spell_count(kind: &RepetitionKind) -> Option<String> {
    use RepetitionRange::{AtLeast, Bounded, Exactly};
    Some(match *kind {
        RepetitionKind::ZeroOrOne => "?".to_owned(),
        RepetitionKind::ZeroOrMore => "*".to_owned(),
        RepetitionKind::OneOrMore => "+".to_owned(),
        RepetitionKind::Range(Exactly(count @ ..=LONGEST_REPEAT)) => format!("{{{count}}}"),
        RepetitionKind::Range(AtLeast(least @ ..=LONGEST_REPEAT)) => format!("{{{least},}}"),
        RepetitionKind::Range(Bounded(least, most @ ..=LONGEST_REPEAT)) => {
            format!("{{{least},{most}}}")
        }
        RepetitionKind::Range(_) => return None,
    })
}

/// The inside of a class. A hyphen goes last, where it needs no escape.
fn spell_items(item: &ClassSetItem) -> Option<String> {
    let (mut text, mut hyphen) = (String::new(), "");
    for item in items(item) {
        match item {
            ClassSetItem::Literal(literal) if literal.c == '-' => hyphen = "-",
            ClassSetItem::Literal(literal) => text += &in_class(literal.c),
            ClassSetItem::Range(range) => {
                text += &format!("{}-{}", in_class(range.start.c), in_class(range.end.c));
            }
            ClassSetItem::Perl(perl) if !perl.negated => text += members(perl),
            _ => return None,
        }
    }
    Some(text + hyphen)
}

fn members(class: &ClassPerl) -> &'static str {
    match class.kind {
        ClassPerlKind::Digit => "0-9",
        ClassPerlKind::Word => "A-Za-z0-9_",
        ClassPerlKind::Space => SPACE,
    }
}

fn in_class(character: char) -> String {
    match character {
        // llama-server does not know `\^` and `\-`.
        '^' | '-' => format!(r"\x{:02X}", u32::from(character)),
        _ => escape(character, r"[]\"),
    }
}

fn escape(character: char, special: &str) -> String {
    let is_invisible =
        character.is_control() || character.is_whitespace() || character == '\u{feff}';
    match u32::from(character) {
        _ if special.contains(character) => format!(r"\{character}"),
        _ if matches!(character, '\t' | '\n' | '\r') => character.escape_default().to_string(),
        _ if character == ' ' || !is_invisible => character.to_string(),
        code @ ..=0xFF => format!(r"\x{code:02X}"),
        code => format!(r"\u{code:04X}"),
    }
}
