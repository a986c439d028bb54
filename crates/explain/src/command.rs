//! `kuota explain`: asks the controller, or works the answer out here where there is none to ask.

use anyhow::{Context, bail};
use kuota_lifecycle::record::Kind as Stored;
use kuota_snapshot::{Reading, Snapshot};
use kuota_terminal::{Api, Connection, Palette, Route, print, to_json, to_yaml, warn};
use serde::Deserialize;
use serde_json::Value;

use crate::answer::{API_VERSION, Explanation};
use crate::subject::Kind;
use crate::{Allowance, Audience, Subject, render};

const READ_IT_ALL: &str =
    "without Kuota's controller to ask, explain needs the right to list the queues and Workloads of the whole cluster";

/// Say why a job waits, what would let it start, and when it will
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  kuota explain job/train\n  kuota explain pod worker-0 -n team-a -o json")]
pub struct Arguments {
    /// A job of any kind, a pod or a Workload
    #[arg(value_name = "KIND/NAME")]
    subject: String,

    /// Its name, if it does not follow a slash
    #[arg(value_name = "NAME")]
    name: Option<String>,

    /// Print the explanation as data
    #[arg(long, short, value_enum, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let (kind, name) = match (arguments.subject.split_once('/'), arguments.name.as_deref()) {
        (Some(both), None) => both,
        (None, Some(name)) => (arguments.subject.as_str(), name),
        (None, None) => bail!("say which kind of object that is, as in job/{}", arguments.subject),
        (Some(_), Some(_)) => bail!("explain takes one object at a time"),
    };
    let kind = Kind::parse(kind).name().to_lowercase();
    if kind.is_empty() || name.is_empty() {
        bail!("{:?} lacks a kind or a name; write it as in job/train", arguments.subject);
    }
    let answer = ask(&arguments.connection.connect().await?, &kind, name).await?;
    print(&match arguments.output {
        Some(Format::Json) => to_json(&answer)?,
        Some(Format::Yaml) => to_yaml(&answer)?,
        None => {
            let answer = Explanation::deserialize(&answer).context("cannot understand the controller's answer")?;
            render(&answer, Palette::for_stdout())
        }
    })
}

async fn ask(api: &Api, kind: &str, name: &str) -> anyhow::Result<Value> {
    let route = Route::new(API_VERSION, "explanations").within(api.namespace()).named(&format!("{kind}.{name}"));
    let error = match api.get(&route).await {
        Ok(answer) => return Ok(answer),
        Err(error) => error,
    };
    match error.code() {
        // Rights are checked before the API server looks whether anyone serves the path.
        Some(403 | 404) if api.find::<Value>(&Route::discovery(API_VERSION)).await?.is_none() => {
            work_out(api, kind, name).await
        }
        Some(503) => {
            warn(&format!("Kuota's controller gives no answer ({error}), so this one comes from the stored objects"));
            work_out(api, kind, name).await
        }
        _ => Err(error.into()),
    }
}

async fn work_out(api: &Api, kind: &str, name: &str) -> anyhow::Result<Value> {
    let mut snapshot = match Snapshot::read(api.client(), Reading::default()).await {
        Err(error @ kuota_snapshot::Error::Unread { .. }) => return Err(error).context(READ_IT_ALL),
        outcome => outcome?,
    };
    let needed = [Stored::Workload, Stored::LocalQueue, Stored::Cohort, Stored::Flavor];
    if needed.into_iter().any(|kind| snapshot.lacks(kind)) {
        bail!(READ_IT_ALL);
    }
    snapshot.read_requests(api.client(), api.namespace()).await;
    snapshot.notices().iter().for_each(|notice| warn(&notice.message));
    let subject = Subject::find(api.client(), snapshot.config(), api.namespace(), (kind, name)).await?;
    let findings = subject.look(&snapshot.lifecycle(), snapshot.now())?;
    Ok(serde_json::to_value(findings.explain(Audience::Admin, Allowance::default()))?)
}
