//! The lifecycle on the model cluster: with faults from many seeds, and without, one behaviour at a time.

mod checks;
mod devices;
mod elastic;
mod faults;
mod fleet;
mod jobs;
mod lines;
mod metrics;
mod overload;
mod policies;
mod provisioning;
mod queues;
mod requests;
mod restarts;
mod scene;
mod timeouts;
mod topology;
