//! The network between the manager and one worker.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Whole,
    /// Connections are closed.
    Cut,
    /// Connections stay open and carry nothing.
    Silent,
}

pub struct Relay {
    /// Its URL.
    pub server: String,
    state: watch::Sender<Network>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn to(server: &str) -> Self {
        let upstream = server.trim_start_matches("https://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let server = format!("https://{}", listener.local_addr().expect("an address"));
        let (state, states) = watch::channel(Network::Whole);
        let task = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(carry(connection, upstream.clone(), states.clone()));
            }
        });
        Self { server, state, _task: AbortOnDropHandle::new(task) }
    }

    pub fn set(&self, state: Network) {
        self.state.send_replace(state);
    }
}

async fn carry(mut client: TcpStream, upstream: String, mut states: watch::Receiver<Network>) {
    let flow = async {
        let mut server = TcpStream::connect(upstream).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await
    };
    tokio::select! {
        biased;
        _ = states.wait_for(|state| *state != Network::Whole) => {}
        _ = flow => return,
    }
    let _ = states.wait_for(|state| *state != Network::Silent).await;
}
