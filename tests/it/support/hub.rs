//! Pull requests, as the stand-in of `fixtures/github/gh.sh` keeps them.

use super::Sandbox;

#[derive(Debug)]
pub struct PullRequest {
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

impl Sandbox {
    pub fn use_stand_in_gh(&self) {
        self.write(self.bin.join("gh"), include_str!("../../fixtures/github/gh.sh"));
    }

    pub fn pull_requests(&self) -> Vec<PullRequest> {
        let folders = (1..).map(|number| self.home.join(format!("prs/{number}")));
        let read = |folder: std::path::PathBuf| {
            let [head, base, title, body, draft] = ["head", "base", "title", "body", "draft"]
                .map(|field| self.read(folder.join(field)).trim().to_owned());
            PullRequest { head, base, title, body, is_draft: draft == "true" }
        };
        folders.take_while(|folder| folder.exists()).map(read).collect()
    }

    #[track_caller]
    pub fn only_pull_request(&self) -> PullRequest {
        let [only] = self.pull_requests().try_into().unwrap();
        only
    }
}
