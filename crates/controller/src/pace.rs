//! How fast one API server is sent requests.

use kuota_api::config::ClientConnection;
use tokio::time::{Instant, sleep_until};

use crate::throttle::Throttle;
use crate::window::Window;

pub(crate) struct Pace {
    throttle: Throttle,
    pub window: Window,
}

impl Pace {
    pub fn new(limit: &ClientConnection) -> Self {
        Self { throttle: Throttle::new(limit), window: Window::new(Instant::now()) }
    }

    pub async fn wait_for_turn(&self) {
        self.throttle.wait().await;
        let resumption = self.window.paused_until();
        if resumption > Instant::now() {
            sleep_until(resumption).await;
        }
    }
}
