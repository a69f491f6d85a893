//! Who has worked on a skill, from the git repository around the working directory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Component, Path};
use std::process::Command;

use serde::Serialize;

/// The time and the author of each commit to some source files.
#[derive(Default)]
pub(super) struct Commits(HashMap<String, Vec<(i64, String)>>);

#[derive(Serialize)]
pub(super) struct Contributor {
    pub(super) name: String,
    pub(super) commits: u64,
}

impl Commits {
    /// Asks git once for all the files. Without git, or away from the source, there are none.
    pub(super) fn to<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        // Only the workspace's own files have relative paths. Those of dependencies are absolute.
        let is_own = |file: &&str| {
            Path::new(file).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let files: BTreeSet<_> = files.into_iter().filter(is_own).collect();
        let here = std::env::current_dir().unwrap_or_default();
        let root =
            here.ancestors().find(|folder| files.iter().any(|file| folder.join(file).is_file()));
        let log = root.and_then(|root| {
            Command::new("git")
                .args(["--literal-pathspecs", "-c", "core.quotePath=false", "log", "--no-merges"])
                .args(["--no-show-signature", "--relative", "--name-only"])
                .args(["--format=%x00%ct %aN", "--"])
                .args(&files)
                .current_dir(root)
                .output()
                .ok()
        });
        log.map(|log| Self::parse(&String::from_utf8_lossy(&log.stdout))).unwrap_or_default()
    }

    fn parse(log: &str) -> Self {
        let mut commits = Self::default();
        for commit in log.split('\0') {
            let mut lines = commit.lines().filter(|line| !line.is_empty());
            let head = lines.next().and_then(|head| head.split_once(' '));
            let Some((Ok(time), author)) = head.map(|(time, author)| (time.parse(), author)) else {
                continue;
            };
            for file in lines {
                commits.0.entry(file.to_owned()).or_default().push((time, author.to_owned()));
            }
        }
        commits
    }

    /// Those who committed to `file` later than `after` and no later than `until`, the busiest first.
    pub(super) fn contributors(&self, file: &str, after: i64, until: i64) -> Vec<Contributor> {
        let commits =
            self.0.get(&file.replace(std::path::MAIN_SEPARATOR, "/")).into_iter().flatten();
        let mut counts = BTreeMap::<_, u64>::new();
        for (_, author) in commits.filter(|(time, _)| after < *time && *time <= until) {
            *counts.entry(author).or_default() += 1;
        }
        let contributor =
            |(name, commits): (&String, _)| Contributor { name: name.clone(), commits };
        let mut contributors: Vec<_> = counts.into_iter().map(contributor).collect();
        contributors.sort_by_key(|contributor| std::cmp::Reverse(contributor.commits));
        contributors
    }
}
