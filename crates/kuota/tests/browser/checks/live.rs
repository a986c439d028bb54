//! Pages that keep themselves up to date.

use std::fs;

use serde_json::json;

use crate::machine::reserve_port;
use crate::objects::job;
use crate::sandbox::dashboard;
use crate::{Browser, Sandbox};

/// A reload would lose what this leaves on the window.
const MARK: &str = "window.wasNotReloaded = true;";
const IS_MARKED: &str = "window.wasNotReloaded === true";

pub async fn a_change_appears_and_spares_what_is_being_typed(sandbox: &mut Sandbox, browser: &Browser) {
    sandbox.add_team("moving", 1, &["first"]).await;
    browser.open(&sandbox.page("workloads?namespace=moving&sort=name")).await;
    browser.tabulates("#workloads", &["Job", "State"], &["first moving | Running"]).await;
    browser.run(MARK).await;
    browser.fill("#search", "half a wo").await;

    sandbox.create(&[job("moving", "second", 1)]).await;
    browser.tabulates("#workloads", &["Job", "State"], &["first moving | Running", "second moving | Waiting"]).await;
    sandbox.shell("kubectl delete job first -n moving --wait=false").await;
    browser.tabulates("#workloads", &["Job", "State"], &["second moving | Running"]).await;

    browser.press("rd").await;
    assert_eq!(browser.value::<String>("one('#search').value").await, "half a word");
    assert!(browser.value::<bool>(IS_MARKED).await);
}

pub async fn a_note_comes_and_goes_with_its_cause(sandbox: &mut Sandbox, browser: &Browser) {
    browser.open(&sandbox.page("")).await;
    browser.lists("#notices", &[""; 0]).await;
    let metadata = json!({"name": "garbled", "namespace": "kueue-system", "labels": {"kuota.dev/usage": "true"}});
    sandbox.create(&[json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})]).await;
    browser.shows("#notices", &["ConfigMap garbled cannot be read"]).await;
    sandbox.shell("kubectl delete configmap garbled -n kueue-system").await;
    browser.lists("#notices", &[""; 0]).await;
}

pub async fn a_tab_reconnects_after_a_restart_or_says_why_it_cannot(sandbox: &mut Sandbox, browser: &Browser) {
    sandbox.add_team("restarted", 2, &["before"]).await;
    let (port, _reservation) = reserve_port();
    let (kubeconfig, secret, listen) =
        (sandbox.file("kubeconfig"), sandbox.file("secret"), format!("127.0.0.1:{port}"));
    let arguments = ["--listen", &listen, "--secret-file", secret.to_str().expect("a path in UTF-8")];
    let (server, url) = dashboard(&kubeconfig, &arguments).await;
    browser.open(&format!("{url}workloads?namespace=restarted&sort=name")).await;
    browser.lists("a.name", &["before"]).await;
    browser.run(MARK).await;

    // A tab may also ask before the new server has read the cluster.
    ["net::ERR_", "WebSocket connection", "status of 503"].into_iter().for_each(|error| browser.tolerate(error));
    server.stop().await;
    browser.connection_is("lost").await;
    browser.shows("#connection", &["Disconnected", "as it was at"]).await;
    browser.lists("a.name", &["before"]).await;
    sandbox.create(&[job("restarted", "meanwhile", 1)]).await;
    let (server, _) = dashboard(&kubeconfig, &arguments).await;
    browser.lists("a.name", &["before", "meanwhile"]).await;
    browser.connection_is("live").await;
    browser.lists("#connection", &[""]).await;
    assert!(browser.value::<bool>(IS_MARKED).await);

    browser.tolerate("status of 403");
    server.stop().await;
    fs::remove_file(&secret).expect("the dashboard made it");
    let (server, _) = dashboard(&kubeconfig, &arguments).await;
    browser.connection_is("refused").await;
    browser.shows("#connection", &["new address"]).await;
    server.stop().await;
}

/// A browser keeps only six connections to one server, so tabs that each held one would block the rest.
pub async fn twenty_tabs_all_stay_live(sandbox: &mut Sandbox, browser: &Browser) {
    sandbox.add_team("watched", 1, &[]).await;
    // They tell each other what they see, since turning to a tab would itself bring it up to date.
    let report = "
        const channel = new BroadcastChannel('seen');
        window.othersThatSaw = 0;
        channel.onmessage = () => window.othersThatSaw++;
        new MutationObserver((_, observer) => {
            if (!one('main').textContent.includes('newcomer')) return;
            observer.disconnect();
            channel.postMessage('');
        }).observe(one('main'), { childList: true, subtree: true, characterData: true });";
    let address = sandbox.page("workloads?namespace=watched");
    for _ in 0..20 {
        // Tabs behind another do not follow until they are looked at.
        browser.add("window").await;
        browser.open(&address).await;
        browser.run(report).await;
    }
    sandbox.create(&[job("watched", "newcomer", 1)]).await;
    browser.lists("a.name", &["newcomer"]).await;
    browser.until_value("window.othersThatSaw", |count: &u32| *count == 19).await;
}
