//! Everything that the sandbox prints.

use std::cell::Cell;
use std::env;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kuota_sandbox::{Development, Stage, Story, Tally, worker_name};
use kuota_terminal::{printable, shell_word};
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::sync::Notify;

use super::Ending;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const MAGENTA: &str = "35";
const CYAN: &str = "36";

/// A longer name pushes its own line out of alignment, and no other.
const WIDEST_NAME: usize = 48;

pub(super) struct Console {
    has_colour: bool,
    name_width: Cell<usize>,
    failure: Cell<Option<io::Error>>,
    failed: Notify,
}

impl Console {
    pub fn new() -> Self {
        let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        Self {
            has_colour: io::stdout().is_terminal() && !is_refused,
            name_width: Cell::new(16),
            failure: Cell::new(None),
            failed: Notify::new(),
        }
    }

    /// Resolves when output can no longer be written, even if there is nothing to write just now.
    pub async fn broken(&self) -> io::Error {
        tokio::select! {
            () = self.failed.notified() => {}
            Some(()) = reader_has_left() => {}
        }
        self.failure.take().unwrap_or(io::ErrorKind::BrokenPipe.into())
    }

    pub fn say(&self, text: &str) {
        self.line(&printable(text));
    }

    pub fn notice(&self, text: &str) {
        self.line(&format!("{} {}", self.paint(YELLOW, "Note:"), printable(text)));
    }

    pub fn welcome(&self, kubeconfig: &Path, kubectl: &Path) {
        let command = |text: String| self.line(&format!("  {}", self.paint(BOLD, &printable(&text))));
        self.line("\nReady. Ctrl-C stops everything. To look around, in another terminal:\n");
        command(format!("export KUBECONFIG={}", shell_word(&kubeconfig.to_string_lossy())));
        let path = env::var_os("PATH").unwrap_or_default();
        if let Some(folder) = kubectl.parent().filter(|folder| !env::split_paths(&path).any(|entry| entry == *folder)) {
            command(format!("export PATH={}:\"$PATH\"", shell_word(&folder.to_string_lossy())));
        }
        command("kubectl get clusterqueues,jobs --all-namespaces".into());
        self.line("");
    }

    pub fn introduce_workers(&self, kubeconfigs: impl ExactSizeIterator<Item = PathBuf>) {
        let has_any = kubeconfigs.len() > 0;
        for (index, kubeconfig) in kubeconfigs.enumerate() {
            let path = shell_word(&kubeconfig.to_string_lossy()).to_string();
            self.say(&format!("To look into {}, give kubectl --kubeconfig={path}", worker_name(index)));
        }
        if has_any {
            self.line("");
        }
    }

    pub fn development(&self, elapsed: Duration, development: &Development) {
        let clock = format!("{:>3}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60);
        self.line(&format!("{}  {}", self.paint(DIM, &clock), self.describe(development)));
    }

    pub fn summary(&self, ending: Ending, story: &Story) {
        let headline = match ending {
            Ending::Done => "Done",
            Ending::Stuck => "Nothing is running and nothing more can start",
            Ending::TimedOut => "Time is up",
            Ending::Signal(_) => "Stopped",
        };
        self.line(&format!("\n{}: {}.", self.paint(BOLD, headline), totals(story.tally())));
        if matches!(ending, Ending::Stuck | Ending::TimedOut) {
            for development in story.unfinished() {
                self.line(&format!("  {}", self.describe(&development)));
            }
        }
    }

    fn describe(&self, Development { job, stage, detail }: &Development) -> String {
        let (word, colour) = match stage {
            Stage::Waiting => ("waiting", YELLOW),
            Stage::Started => ("started", CYAN),
            Stage::Preempted => ("preempted", MAGENTA),
            Stage::Stopped => ("stopped", MAGENTA),
            Stage::Finished => ("finished", GREEN),
            Stage::Failed => ("failed", RED),
            Stage::Deleted => ("deleted", DIM),
        };
        if job.len() <= WIDEST_NAME {
            self.name_width.set(self.name_width.get().max(job.len()));
        }
        let (word, width) = (self.paint(colour, &format!("{word:9}")), self.name_width.get());
        format!("{word}  {:width$}  {}", printable(job), printable(detail)).trim_end().to_owned()
    }

    fn paint(&self, style: &str, text: &str) -> String {
        if self.has_colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }

    fn line(&self, text: &str) {
        if let Err(error) = writeln!(io::stdout(), "{text}") {
            self.failure.set(Some(error));
            self.failed.notify_one();
        }
    }
}

/// `None` at once unless standard output is a pipe.
async fn reader_has_left() -> Option<()> {
    let output = File::from(io::stdout().as_fd().try_clone_to_owned().ok()?);
    output.metadata().ok()?.file_type().is_fifo().then_some(())?;
    // The checked constructor would make standard output non-blocking, and this one is never written to.
    pipe::Sender::from_file_unchecked(output).ok()?.ready(Interest::ERROR).await.ok().map(drop)
}

fn totals(Tally { succeeded, failed, deleted, unfinished }: Tally) -> String {
    let total = succeeded + failed + deleted + unfinished;
    if total == 0 {
        return "there were no jobs".into();
    }
    let others = [(failed, "failed"), (deleted, "deleted"), (unfinished, "unfinished")];
    let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    format!(
        "{succeeded} of {total} {} succeeded{}",
        if total == 1 { "job" } else { "jobs" },
        others.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_cannot_command_the_terminal() {
        let console = Console { has_colour: false, ..Console::new() };
        let development =
            Development { job: "ns/a".into(), stage: Stage::Failed, detail: "é\x1b[2J\nb\r\u{202e}".into() };
        assert_eq!(console.describe(&development), r"failed     ns/a              é\u{1b}[2J b\r\u{202e}");
    }

    #[test]
    fn totals_name_only_what_happened() {
        assert_eq!(totals(Tally::default()), "there were no jobs");
        let tally = Tally { succeeded: 2, failed: 1, deleted: 0, unfinished: 4 };
        assert_eq!(totals(tally), "2 of 7 jobs succeeded, 1 failed, 4 unfinished");
    }
}
