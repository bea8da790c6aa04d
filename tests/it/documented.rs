//! Every `loophook` command that a template or a page shows is one that the binary accepts, and
//! every link in the manual leads somewhere.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::support::Sandbox;

#[test]
fn every_command_in_the_templates_and_docs_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sandbox = Sandbox::without_git("project");
    let files = ["README.md", "docs", "skill-templates"].map(|name| markdown_in(&root.join(name)));
    let (mut faults, mut checked) = (Vec::new(), 0);
    for path in files.concat() {
        for (line, command) in commands_in(&std::fs::read_to_string(&path).unwrap()) {
            checked += 1;
            if let Some(fault) = fault_in(&sandbox, &command) {
                let file = path.strip_prefix(root).unwrap().display();
                faults.push(format!("{file}:{line}: `{command}`: {fault}"));
            }
        }
    }
    assert!(checked > 40, "found only {checked} commands");
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_wrong_command_in_a_page_is_noticed() {
    let page = "Run `loophook lst`, not `loophook` alone.\n\n```sh\n$ loophook new a \\\n  --chek b\n\
                loophook list [--json|--yaml] | head # or --more\n```\n";
    let sandbox = Sandbox::without_git("project");
    let faulty = |(line, command): (usize, String)| fault_in(&sandbox, &command).map(|_| line);
    assert_eq!(commands_in(page).into_iter().filter_map(faulty).collect::<Vec<_>>(), [1, 4, 6]);
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut dead = Vec::new();
    for path in ["README.md", "docs"].map(|name| markdown_in(&root.join(name))).concat() {
        for event in Parser::new(&std::fs::read_to_string(&path).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_sound = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            if !is_sound && !file.starts_with("https:") {
                dead.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(dead.is_empty(), "\n{}", dead.join("\n"));
}

/// Whether GitHub gives this anchor to one of the page's headings.
fn has_heading(page: &Path, anchor: &str) -> bool {
    let page = std::fs::read_to_string(page).unwrap().to_lowercase();
    let headings = page.lines().filter_map(|line| line.strip_prefix('#'));
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    headings.map(|it| it.replace(is_dropped, "").trim().replace(' ', "-")).any(|it| it == anchor)
}

fn markdown_in(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| markdown_in(&entry.unwrap().path())).collect(),
        Err(_) if path.is_file() && path.extension() == Some("md".as_ref()) => vec![path.into()],
        Err(_) => Vec::new(),
    }
}

/// The `loophook` commands in code spans, shell blocks and frontmatter, each with its line.
fn commands_in(page: &str) -> Vec<(usize, String)> {
    let line_of = |offset: usize| page[..offset].matches('\n').count() + 1;
    let start = r"(?m)(?:^ *(?:\$ )?|&& |\| |Bash\(|(?:command|run): )(?:\w+=\S+ )*(loophook [-a-z](?:\\\n|.)*)";
    let start = regex::Regex::new(start).unwrap();
    let (mut commands, mut block) = (Vec::new(), None);
    let options = pulldown_cmark::Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(page, options).into_offset_iter() {
        let (code, is_session) = match &event {
            Event::Code(code) => (&**code, false),
            Event::Start(Tag::MetadataBlock(_)) => (&page[range.clone()], false),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                block = Some(language.to_string());
                continue;
            }
            Event::End(TagEnd::CodeBlock) => {
                let is_shell = matches!(block.take().as_deref(), Some("sh" | "bash" | "yaml"));
                (&page[range.clone()], !is_shell)
            }
            _ => continue,
        };
        for found in start.captures_iter(code) {
            // In a recorded session, a line with no prompt is output.
            if !is_session || found[0].contains("$ ") {
                let line = line_of(range.start)
                    + code[..found.get(1).unwrap().start()].matches('\n').count();
                let is_rule = found[0].starts_with("Bash(");
                let command =
                    if is_rule { found[1].split([')', '*']).next().unwrap() } else { &found[1] };
                commands.push((line, command.replace("\\\n", " ")));
            }
        }
    }
    commands
}

/// The words up to the first operator of the shell, with a value in place of each placeholder.
fn arguments(command: &str) -> Option<Vec<String>> {
    let words = shlex::split(&command.replace("{name}", "name").replace("\\|", "|"))?;
    let is_operator = |word: &String| {
        word.starts_with(['|', '&', ';', '>'])
            || word.starts_with("2>")
            || word.starts_with("<<")
            || word == "<"
    };
    let words = words.into_iter().skip(1).take_while(|word| !is_operator(word));
    let filled = words.filter(|word| !matches!(&**word, "…" | "...")).flat_map(|word| {
        let word = if word.contains(['=', ' ']) { &word } else { word.trim_matches(['[', ']']) };
        match word {
            "NAME" | "<name>" => vec!["name".to_owned()],
            "N" | "TIME" | "PORT" => vec!["1".to_owned()],
            _ if word.starts_with("--") => word.split('|').map(String::from).collect(),
            _ => vec![word.to_owned()],
        }
    });
    Some(filled.collect())
}

/// With `--help` last, clap reads every word before it, and nothing is run.
fn fault_in(sandbox: &Sandbox, command: &str) -> Option<String> {
    let Some(arguments) = arguments(command) else { return Some("a quote is open".into()) };
    let verbs = arguments.first().cloned().unwrap_or_default();
    let second =
        arguments.get(1).filter(|word| !word.starts_with('-') && !word.contains(' ')).cloned();
    let parse = |verb: &str, second: Option<&str>| {
        let rest = arguments.iter().skip(1 + usize::from(second.is_some())).map(String::as_str);
        let mut words: Vec<_> = [verb].into_iter().chain(second).chain(rest).collect();
        words.insert(words.iter().position(|word| *word == "--").unwrap_or(words.len()), "--help");
        let output = sandbox.loophook(&words);
        let error = output.stderr.lines().next().unwrap_or_default().to_owned();
        // A flag may be named without its value, and a placeholder is no valid value.
        let is_placeholder = error.split('\'').nth(1).is_some_and(|value| {
            error.contains("invalid value") && value.chars().all(|c| !c.is_lowercase())
        });
        let is_sound =
            output.code == Some(0) || error.contains("value is required") || is_placeholder;
        (!is_sound).then_some(error)
    };
    verbs.split('|').find_map(|verb| match &second {
        Some(second) => second.split('|').find_map(|second| parse(verb, Some(second))),
        None => parse(verb, None),
    })
}
