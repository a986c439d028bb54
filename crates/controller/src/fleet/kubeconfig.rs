//! Vets a worker's kubeconfig. Whoever wrote it must not gain this process's files, programs or credentials by it.

use std::net::IpAddr;
use std::path::Path;

use http::Uri;
use kube::config::{AuthInfo, Cluster, KubeConfigOptions, Kubeconfig};
use kuota_lifecycle::record::KubeconfigSource;

use crate::client::Client;

/// As the MultiKueueCluster's condition is to say it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Unfit {
    pub reason: &'static str,
    pub message: String,
}

impl Unfit {
    pub fn bad(message: impl Into<String>) -> Self {
        Self { reason: "BadKubeConfig", message: message.into() }
    }
}

/// A client with connections of its own.
pub(super) async fn client(text: &[u8], source: &KubeconfigSource) -> Result<Client, Unfit> {
    let unusable = |cause: String| Unfit::bad(format!("The kubeconfig cannot be used: {cause}"));
    let access = kube::Config::from_custom_kubeconfig(vetted(text, source)?, &KubeConfigOptions::default()).await;
    let access = access.map_err(|error| unusable(error.to_string()))?;
    Client::new(&access).map_err(|error| Unfit::bad(error.to_string()))
}

/// Only the cluster and the user of the current context are left in it.
fn vetted(text: &[u8], source: &KubeconfigSource) -> Result<Kubeconfig, Unfit> {
    // The parser's own message would quote the text, which may be any file and is secret in any case.
    let malformed = || Unfit::bad("The text is not a kubeconfig; `kubectl config view --kubeconfig` can say why");
    let text = str::from_utf8(text).map_err(|_| malformed())?.trim_start_matches('\u{feff}');
    let mut file = Kubeconfig::from_yaml(text).map_err(|_| malformed())?;
    let current = file.current_context.clone().filter(|name| !name.is_empty());
    let current = current.ok_or_else(|| Unfit::bad("The kubeconfig has no current-context"))?;
    let lacks = |what: &str, name: &str| Unfit::bad(format!("The kubeconfig has no {what} named {name:?}"));
    file.contexts.retain(|it| it.name == current);
    file.contexts.truncate(1);
    let context = file.contexts.first().and_then(|it| it.context.clone()).ok_or_else(|| lacks("context", &current))?;
    file.clusters.retain(|it| it.name == context.cluster);
    file.clusters.truncate(1);
    file.auth_infos.retain(|it| Some(&it.name) == context.user.as_ref());
    file.auth_infos.truncate(1);
    let cluster = file.clusters.first().and_then(|it| it.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| lacks("cluster", &context.cluster))?;
    let user = file.auth_infos.first_mut().and_then(|it| it.auth_info.as_mut());
    let folder = if let KubeconfigSource::Path(path) = source { Path::new(path.as_str()).parent() } else { None };
    let danger = danger_of_cluster(cluster).or_else(|| danger_of_user(user.as_deref()?, folder.is_some()));
    if let Some(danger) = danger {
        return Err(Unfit { reason: "InsecureKubeConfig", message: format!("The kubeconfig is refused: {danger}") });
    }
    if let Some((user, folder)) = user.zip(folder) {
        for path in [&mut user.client_certificate, &mut user.client_key].into_iter().flatten() {
            *path = folder.join(&path).to_string_lossy().into_owned();
        }
    }
    Ok(file)
}

fn danger_of_cluster(cluster: &Cluster) -> Option<&'static str> {
    let server: Option<Uri> = cluster.server.as_ref().and_then(|server| server.parse().ok());
    let host = server.as_ref().and_then(Uri::host).map(|host| host.trim_matches(['[', ']']));
    let is_local =
        host.is_some_and(|host| host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()));
    let is_sound = match server.as_ref().and_then(Uri::scheme_str) {
        Some("https") => host.is_some(),
        Some("http") => is_local,
        _ => false,
    };
    first([
        (cluster.insecure_skip_tls_verify == Some(true), "insecure-skip-tls-verify would trust any server"),
        (is_set(&cluster.certificate_authority), "certificate-authority names a file; use certificate-authority-data"),
        (!is_sound, "its server must be an https:// URL"),
    ])
}

/// Whoever can mount a kubeconfig can also mount the files that it names.
fn danger_of_user(user: &AuthInfo, is_mounted: bool) -> Option<&'static str> {
    let names_files = is_set(&user.client_certificate) || is_set(&user.client_key);
    first([
        (user.exec.is_some(), "an exec plugin would run a program here; use a token or a client certificate"),
        (user.auth_provider.is_some(), "an auth-provider may run a program here; use a token or a client certificate"),
        (user.token_file.is_some(), "tokenFile would send a file from here to the server; use token"),
        (is_set(&user.username) || user.password.is_some(), "basic authentication is not accepted; use a token"),
        (names_files && !is_mounted, "a Secret cannot name files; use client-certificate-data and client-key-data"),
    ])
}

fn is_set(field: &Option<String>) -> bool {
    field.as_ref().is_some_and(|text| !text.is_empty())
}

fn first<const N: usize>(dangers: [(bool, &'static str); N]) -> Option<&'static str> {
    dangers.into_iter().find_map(|(applies, danger)| applies.then_some(danger))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERVER: &str = "server: 'https://worker.example:6443'";

    fn file(cluster: &str, user: &str) -> String {
        format!(
            "current-context: own\n\
            contexts: [{{name: own, context: {{cluster: far, user: me}}}}]\n\
            clusters: [{{name: far, cluster: {{{cluster}}}}}]\n\
            users: [{{name: unused, user: {{exec: {{command: sh}}}}}}, {{name: me, user: {{{user}}}}}]\n"
        )
    }

    fn from_secret(text: &str) -> Result<Kubeconfig, Unfit> {
        vetted(text.as_bytes(), &KubeconfigSource::Secret("worker".into()))
    }

    #[test]
    fn each_unsafe_setting_is_refused_by_name() {
        let with = |more: &str| format!("{SERVER}, {more}");
        for (cluster, user, word) in [
            (with("insecure-skip-tls-verify: true"), "token: t", "insecure-skip-tls-verify"),
            (with("certificate-authority: ca.crt"), "token: t", "certificate-authority-data"),
            ("server: 'http://worker.example'".to_owned(), "token: t", "https://"),
            ("server: ''".to_owned(), "token: t", "https://"),
            (SERVER.to_owned(), "exec: {command: sh}", "exec plugin"),
            (SERVER.to_owned(), "auth-provider: {name: gcp}", "auth-provider"),
            (SERVER.to_owned(), "token: t, tokenFile: token", "tokenFile"),
            (SERVER.to_owned(), "username: u, password: p", "basic"),
            (SERVER.to_owned(), "client-key: tls.key", "client-key-data"),
        ] {
            let Unfit { reason, message } = from_secret(&file(&cluster, user)).unwrap_err();
            assert!(reason == "InsecureKubeConfig" && message.contains(word), "{user}: {message}");
        }
    }

    #[test]
    fn a_safe_one_is_read_however_it_was_saved_and_keeps_only_what_is_used() {
        let clean = file(SERVER, "token: t");
        for text in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), format!("---\n{clean}"), clean] {
            let users = from_secret(&text).unwrap().auth_infos;
            assert_eq!(Vec::from_iter(users.iter().map(|it| it.name.as_str())), ["me"]);
        }
    }

    #[test]
    fn a_mounted_one_finds_its_key_beside_it() {
        let (text, source) = (file(SERVER, "client-key: tls.key"), KubeconfigSource::Path("/mount/config".into()));
        let user = vetted(text.as_bytes(), &source).unwrap().auth_infos.remove(0).auth_info.unwrap();
        assert_eq!(user.client_key.as_deref(), Some("/mount/tls.key"));
    }

    #[test]
    fn a_broken_one_is_not_quoted() {
        for (text, word) in
            [("sesame: [", "not a kubeconfig"), ("sesame", "not a kubeconfig"), ("a: sesame", "current")]
        {
            let Unfit { reason, message } = from_secret(text).unwrap_err();
            assert!(reason == "BadKubeConfig" && message.contains(word) && !message.contains("sesame"), "{message}");
        }
    }
}
