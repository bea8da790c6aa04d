//! The same gates for the tools of MCP servers, which we know only by their names.

use super::named;
use crate::syntax::text::listed;

/// A tool whose name has one of these before its deed only looks, or only talks of the deed.
const HARMLESS: &str = "get list search read view show find fetch describe query preview validate \
    check inspect can is";

const PUSH: &str = "push file, push files, git push, push branch, push commit, push commits, \
    push changes, create or update file, update ref, github delete file, gitlab delete file";

/// For each gate, what its tools do, and the words that their names hold in a row.
const DEEDS: [(&str, &str, &str); 6] = [
    ("push", "Pushing", PUSH),
    ("push-default", "Pushing to the default branch", PUSH),
    (
        "merge",
        "Merging a pull request",
        "merge pull, merge pr, merge mr, merge merge request, accept merge request, \
         pull request merge, pr merge, mr merge, auto merge, automerge, enqueue pull",
    ),
    ("publish", "Publishing", "publish, create release"),
    ("deploy", "Deploying", "deploy, redeploy, create deployment, apply manifest, kubectl apply"),
    ("spend", "Spending money", "buy, purchase, create payment, create charge, create refund"),
];

/// What the tool does that this gate stops. A gate may also be the start of a tool's own name.
pub fn stops(gate: &str, tool: &str, branch: Option<&str>) -> Option<String> {
    let own = gate.trim().trim_end_matches('*');
    if own.starts_with("mcp_") && tool.starts_with(own) {
        return Some(format!("`{tool}`"));
    }
    let gate = named::plain(gate);
    let (_, what, deeds) = DEEDS.iter().find(|(name, ..)| *name == gate)?;
    if gate == "push-default" && branch.is_some_and(|it| !listed("main master trunk", it)) {
        return None;
    }
    // A server may be named for a deed, as `deploy` is, so a deed must reach into the tool's part.
    let (words, own) = (words(tool), words(tool.rsplit("__").next().unwrap_or(tool)).len());
    let does = |deed: &str| {
        let deed: Vec<_> = deed.split(' ').collect();
        let Some(at) = words.windows(deed.len()).rposition(|found| found == deed) else {
            return false;
        };
        let (before, after) =
            (&words[words.len() - own..at.max(words.len() - own)], &words[at + deed.len()..]);
        after.len() < own
            && !before.iter().any(|word| listed(HARMLESS, word))
            && !after.iter().any(|word| listed("status log logs list history reader", word))
    };
    deeds.split(", ").any(does).then(|| format!("{what} (`{tool}`)"))
}

/// Of `snake_case`, `kebab-case` or `camelCase`.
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
