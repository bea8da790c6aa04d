//! What a person types after a loop's name: a request, with limits before or after it.

use std::sync::LazyLock;

use regex::Regex;

use super::definition::VARIABLE_KEYS;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub request: String,
    /// As `KEY=VALUE`.
    pub limits: Vec<String>,
    /// What looks like a limit, but stands amid the words or sets another key.
    pub unheeded: Vec<String>,
}

static FLAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let value = r#"--max[-_]iterations[=\s]+(\d+)|--set[=\s]+['"]?([\w.]+=[^\s'"]+)['"]?"#;
    let other = r"--(?:max[-_]iterations|preset|exit-when)[=\s]+\S+";
    Regex::new(&format!(r"(?:^|\s)(?:{value})|^{other}")).ok()
});

impl Arguments {
    /// A flag amid the words may be what the request is about, so it stays there.
    pub fn read(text: &str) -> Self {
        let mut read = Self { request: text.trim().to_owned(), ..Self::default() };
        let Some(flag) = text.contains("--").then(|| FLAG.as_ref()).flatten() else { return read };
        let limit_at_an_end = |text: &str| {
            flag.captures_iter(text).find_map(|found| {
                let before = &text[..found.get(0)?.start()];
                let after = &text[found.get(0)?.end()..];
                let passes =
                    found.get(1).map(|number| format!("max_iterations={}", number.as_str()));
                let limit = passes.or_else(|| Some(found.get(2)?.as_str().to_owned()))?;
                let key = limit.split('=').next()?;
                let is_limit = ["timeout", "checker", "mutants"].contains(&key)
                    || VARIABLE_KEYS.contains(&key);
                let is_at_an_end =
                    after.is_empty() || before.is_empty() && after.starts_with(char::is_whitespace);
                (is_limit && is_at_an_end).then(|| (limit, [before, after].concat()))
            })
        };
        while let Some((limit, rest)) = limit_at_an_end(&read.request) {
            read.limits.push(limit);
            read.request = rest.trim().to_owned();
        }
        read.unheeded =
            flag.find_iter(&read.request).map(|found| found.as_str().trim().into()).collect();
        read
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Arguments;
    use crate::testing::seeded;

    #[test]
    fn limits_stand_before_or_after_the_request() {
        for (text, request, limits, unheeded) in [
            ("--max-iterations 2", "", "max_iterations=2", ""),
            ("--max-iterations=2 it's red", "it's red", "max_iterations=2", ""),
            (
                "a\nb --set 'budget.time=1h' --max-iterations 3",
                "a\nb",
                "max_iterations=3 budget.time=1h",
                "",
            ),
            ("add a --max-iterations flag", "add a --max-iterations flag", "", ""),
            ("--max-iterations two", "--max-iterations two", "", "--max-iterations two"),
            (
                "make --max-iterations 0 fail",
                "make --max-iterations 0 fail",
                "",
                "--max-iterations 0",
            ),
            ("Add it --set checker=false", "Add it", "checker=false", ""),
            ("--set hardened=false", "--set hardened=false", "", "--set hardened=false"),
        ] {
            let read = Arguments::read(text);
            let read = [read.request, read.limits.join(" "), read.unheeded.join(" ")];
            assert_eq!(read, [request, limits, unheeded], "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_limit_leaves_the_request_as_it_was(request in r"[a-zé'\n =-]{0,30}", passes in 1_u16..) {
            let read = Arguments::read(&format!("{request} --max-iterations {passes}"));
            prop_assert_eq!(read.request, request.trim());
            prop_assert_eq!(read.limits, [format!("max_iterations={passes}")]);
        }
    }
}
