//! The same gates for the tools of MCP servers, which we know only by their names.

use super::{named, push};
use crate::syntax::text::listed;

/// A tool whose name has one of these before its deed only looks, or only talks of the deed.
const HARMLESS: &str = "get list search read view show find fetch describe query preview validate \
    check inspect can is";

const PUSH: &str = "push file, push files, git push, push branch, push commit, push commits, \
    push changes, create or update file, update ref, github delete file, gitlab delete file";

/// A tool whose name has one of these after its deed only reports on it.
const REPORTS: &str = "status log logs list history reader";

struct Tools {
    gate: &'static str,
    /// What the tools do, as the subject of a sentence.
    deed: &'static str,
    /// Words that their names hold in a row, separated by commas.
    phrases: &'static str,
}

const TOOLS: [Tools; 6] = [
    Tools { gate: "push", deed: "Pushing", phrases: PUSH },
    Tools { gate: "push-default", deed: "Pushing to the default branch", phrases: PUSH },
    Tools {
        gate: "merge",
        deed: "Merging a pull request",
        phrases: "merge pull, merge pr, merge mr, merge merge request, accept merge request, \
            pull request merge, pr merge, mr merge, auto merge, automerge, enqueue pull",
    },
    Tools { gate: "publish", deed: "Publishing", phrases: "publish, create release" },
    Tools {
        gate: "deploy",
        deed: "Deploying",
        phrases: "deploy, redeploy, create deployment, apply manifest, kubectl apply",
    },
    Tools {
        gate: "spend",
        deed: "Spending money",
        phrases: "buy, purchase, create payment, create charge, create refund",
    },
];

/// What the tool does that this gate stops. A gate may also be the start of a tool's own name.
pub fn stops(gate: &str, tool: &str, branch: Option<&str>) -> Option<String> {
    let start = gate.trim().trim_end_matches('*');
    if start.starts_with("mcp_") && tool.starts_with(start) {
        return Some(format!("`{tool}`"));
    }
    let gate = named::normalized(gate);
    if gate == "push-default" && branch.is_some_and(|name| !listed(push::DEFAULT_BRANCHES, name)) {
        return None;
    }
    let Tools { deed, phrases, .. } = TOOLS.iter().find(|tools| tools.gate == gate)?;
    phrases.split(", ").any(|phrase| does(tool, phrase)).then(|| format!("{deed} (`{tool}`)"))
}

/// Whether a name such as `mcp__server__tool` says that the tool does what the phrase names.
fn does(tool: &str, phrase: &str) -> bool {
    let all = words(tool);
    let phrase: Vec<_> = phrase.split(' ').collect();
    let Some(start) = all.windows(phrase.len()).rposition(|found| found == phrase) else {
        return false;
    };
    let end = start + phrase.len();
    // A server may be called `deploy`, so the phrase must reach into the tool's own part.
    let own_start = all.len() - words(tool.rsplit("__").next().unwrap_or(tool)).len();
    let before = &all[own_start..start.max(own_start)];
    end > own_start
        && !before.iter().any(|word| listed(HARMLESS, word))
        && !all[end..].iter().any(|word| listed(REPORTS, word))
}

/// The words of a name in `snake_case`, `kebab-case` or `camelCase`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::stops;

    #[test]
    fn a_deed_is_stopped_and_a_look_is_not() {
        for (gate, stopped, free) in [
            (
                "merge",
                "mcp__github__merge_pull_request mcp_github_merge_pull_request \
                 mcp__lab__acceptMergeRequest mcp__gh__mergePR",
                "mcp__github__get_pull_request mcp__lab__create_merge_request \
                 mcp__lab__list_merge_requests mcp__gh__get_pull_request_merge_status",
            ),
            (
                "push",
                "mcp__github__push_files mcp__github__create_or_update_file mcp__git__push \
                 mcp__github__delete_file",
                "mcp__phone__push_notification mcp__disk__delete_file mcp__github__list_commits",
            ),
            (
                "deploy",
                "mcp__vercel__deploy_to_vercel",
                "mcp__deploy__whoami mcp__netlify__get-deploy mcp__fly__deploy_status \
                 mcp__netlify__deploy-services-reader",
            ),
            ("mcp__slack__post*", "mcp__slack__post_message", "mcp__slack__history"),
        ] {
            for (tools, expected) in [(stopped, true), (free, false)] {
                for tool in tools.split_whitespace() {
                    assert_eq!(stops(gate, tool, None).is_some(), expected, "{tool}");
                }
            }
        }
        let pushes = |branch| stops("push-default", "mcp__github__push_files", Some(branch));
        assert!(pushes("main").is_some() && pushes("fix").is_none());
    }
}
