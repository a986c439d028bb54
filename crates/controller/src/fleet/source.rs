//! Keeps the text of a worker's kubeconfig current.

use std::io::Read;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use kuota_api::validation::names;
use kuota_lifecycle::record::KubeconfigSource;
use tokio::sync::{Notify, watch};
use tokio::time::sleep;

use super::kubeconfig::Unfit;
use crate::client::Client;
use crate::collection::Collection;

/// As much as a Secret can hold.
const LARGEST_BYTES: u64 = 1 << 20;
const SECRET_KEY: &str = "kubeconfig";
/// The kubelet replaces a mounted file by moving links, which only reading it again is sure to notice.
const POLL: Duration = Duration::from_secs(2);

/// `None` until it has been looked for.
pub(super) type Text = Option<Result<Vec<u8>, Unfit>>;

pub(super) struct Source {
    pub home: Client,
    pub namespace: String,
    pub kind: KubeconfigSource,
}

impl Source {
    /// It may return once the text can no longer change.
    pub async fn follow(&self, text: &watch::Sender<Text>) {
        let publish = |new| _ = text.send_if_modified(|old| old.replace(Clone::clone(&new)) != Some(new));
        match &self.kind {
            KubeconfigSource::ClusterProfile => publish(Err(Unfit {
                reason: "MultiKueueClusterProfileFeatureDisabled",
                message: "A ClusterProfile cannot be used; name a kubeconfig instead".to_owned(),
            })),
            KubeconfigSource::Secret(name) => match names::dns_subdomain(name) {
                Ok(()) => self.follow_secret(name, publish).await,
                Err(rule) => publish(Err(Unfit::bad(format!("The name of its Secret {rule}")))),
            },
            KubeconfigSource::Path(path) => loop {
                let own = path.to_string();
                let read =
                    tokio::task::spawn_blocking(move || read_file(&own)).await.unwrap_or_else(|it| Err(it.into()));
                publish(read.map_err(|cause| Unfit::bad(format!("{path} cannot be read: {cause}"))));
                sleep(POLL).await;
            },
        }
    }

    async fn follow_secret(&self, name: &str, publish: impl Fn(Result<Vec<u8>, Unfit>)) {
        let (path, changed) = (format!("/api/v1/namespaces/{}/secrets", self.namespace), Notify::new());
        let selector = Some(("fieldSelector", format!("metadata.name={name}")));
        let secrets = Collection { client: self.home.clone(), path: path.clone(), selector, metadata_only: true };
        let bad = |what: &str| Unfit::bad(format!("Secret {}/{name} {what}", self.namespace));
        let reload = async {
            loop {
                changed.notified().await;
                match self.home.find(&format!("{path}/{name}")).await {
                    Ok(None) => publish(Err(bad("does not exist"))),
                    Ok(Some(secret)) => {
                        let text = secret["data"][SECRET_KEY].as_str().and_then(|it| BASE64_STANDARD.decode(it).ok());
                        publish(text.ok_or_else(|| bad(&format!("has no key {SECRET_KEY}"))));
                    }
                    Err(failure) => {
                        // A trouble of this cluster's own is no reason to drop a connection that works.
                        if failure.code() == Some(StatusCode::FORBIDDEN) {
                            publish(Err(bad(&format!("cannot be read: {failure}"))));
                        }
                        sleep(POLL).await;
                        changed.notify_one();
                    }
                }
            }
        };
        tokio::join!(secrets.signal_changes(|_| changed.notify_one()), reload);
    }
}

fn read_file(path: &str) -> std::io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !std::fs::metadata(path)?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut text = Vec::new();
    if std::fs::File::open(path)?.take(LARGEST_BYTES + 1).read_to_end(&mut text)? as u64 > LARGEST_BYTES {
        return Err(std::io::Error::other("it is larger than 1 MiB"));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_regular_file_of_a_kubeconfigs_size_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name: &str| read_file(folder.path().join(name).to_str().unwrap()).map_err(|it| it.to_string());
        std::fs::write(folder.path().join("fits"), vec![b' '; 1 << 20]).unwrap();
        std::fs::write(folder.path().join("large"), vec![b' '; (1 << 20) + 1]).unwrap();
        assert_eq!(read("fits").unwrap().len(), 1 << 20);
        assert_eq!(read("large").unwrap_err(), "it is larger than 1 MiB");
        assert_eq!(read("").unwrap_err(), "it is not a regular file");
    }
}
