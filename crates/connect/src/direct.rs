//! For a caller that sends many requests. kube's client would pass each one to another task and back.

use std::sync::{Arc, Mutex, PoisonError};

use http::{Request, Response};
use kube::client::Body;
use tower::{BoxError, Service};

use crate::{Reply, Transport, Unusable, transport};

/// Like [`client`](crate::client), it never retries by itself.
#[derive(Clone)]
pub struct Direct(Arc<Mutex<Transport>>);

impl Direct {
    pub fn new(access: &kube::Config) -> Result<Self, Unusable> {
        Ok(Self(Arc::new(Mutex::new(transport(access)?))))
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Reply>, BoxError> {
        let transport = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A transport is always ready, so nothing is lost if another request comes between these two.
        std::future::poll_fn(|context| transport().poll_ready(context)).await?;
        let reply = transport().call(request);
        reply.await
    }
}
