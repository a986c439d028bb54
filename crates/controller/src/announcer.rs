//! Sends Events. They give way to requests, so under pressure they come later, but they do come.

use std::sync::Arc;
use std::time::Duration;

use kuota_engine::Timestamp;
use kuota_lifecycle::{Event, Lifecycle};
use tokio::task::{JoinError, JoinSet};

use crate::writer::Writer;

/// Well short of the number at which the oldest would be dropped.
const CROWD: usize = 20_000;
const MOST_AT_REST: usize = 8;
/// Events that go together cost much less than each on its own.
pub(crate) const GATHERING: Duration = Duration::from_millis(500);
const WAIT_FOR_ROOM: Duration = Duration::from_secs(30);

pub(crate) struct Announcer {
    writer: Arc<Writer>,
    in_flight: JoinSet<bool>,
    last_serial: u64,
    lost: u64,
    /// While Events are refused, giving them more room would only hold up jobs.
    was_refused: bool,
    /// The oldest has waited long enough, and takes the others along.
    is_flushing: bool,
}

impl Announcer {
    pub fn new(writer: Arc<Writer>) -> Self {
        Self { writer, in_flight: JoinSet::new(), last_serial: 0, lost: 0, was_refused: false, is_flushing: false }
    }

    /// How much of the window is left to requests.
    pub fn room_for_requests(&self, lifecycle: &Lifecycle) -> usize {
        let width = self.writer.pace.window.width();
        if self.is_crowded(lifecycle) { width.div_ceil(4) } else { width }
    }

    /// Sends as many as may go beside so many `requests`.
    pub fn dispatch(&mut self, lifecycle: &mut Lifecycle, requests: usize, now: Timestamp) {
        let Some((_, oldest)) = lifecycle.waiting_events() else { return };
        let (width, waited) = (self.writer.pace.window.width(), now.since(oldest));
        self.is_flushing |= waited >= GATHERING;
        let room = match self.is_crowded(lifecycle) {
            true => width,
            false if self.is_flushing => room_beside(requests, width, waited),
            false => 0,
        };
        while self.in_flight.len() < room
            && let Some(event) = lifecycle.next_event()
        {
            self.send(event);
        }
        self.is_flushing &= lifecycle.waiting_events().is_some();
    }

    /// Waits for ever if none is in flight.
    pub async fn await_one(&mut self) {
        let Some(ended) = self.in_flight.join_next().await else { return std::future::pending().await };
        self.count(ended);
    }

    /// Takes note of all that have ended, so that each does not cost the state task a turn.
    pub fn collect(&mut self) {
        while let Some(ended) = self.in_flight.try_join_next() {
            self.count(ended);
        }
    }

    fn count(&mut self, ended: Result<bool, JoinError>) {
        self.was_refused = !ended.unwrap_or(false);
        if self.was_refused {
            self.lost += 1;
            kuota_metrics::meters::count_failed_event();
            if self.lost >= 64 && self.lost.is_power_of_two() {
                tracing::warn!(refused = self.lost, "Events are being lost");
            }
        }
    }

    /// Sends what a lifecycle that has ended left behind. Events need no lease.
    pub async fn finish(mut self, left: Vec<Event>) {
        for event in left {
            while self.in_flight.len() >= MOST_AT_REST {
                self.await_one().await;
            }
            self.send(event);
        }
        while !self.in_flight.is_empty() {
            self.await_one().await;
        }
    }

    fn send(&mut self, event: Event) {
        // Nanoseconds, as other controllers use, so that Events list in the order in which they happened.
        let serial = event.at.millis().unsigned_abs().saturating_mul(1_000_000).max(self.last_serial + 1);
        self.last_serial = serial;
        let writer = self.writer.clone();
        self.in_flight.spawn(async move { writer.announce(&event, serial).await });
    }

    fn is_crowded(&self, lifecycle: &Lifecycle) -> bool {
        !self.was_refused && lifecycle.waiting_events().is_some_and(|(count, _)| count >= CROWD)
    }
}

fn room_beside(requests: usize, width: usize, waited: Duration) -> usize {
    if requests < width { MOST_AT_REST.min(width - requests) } else { usize::from(waited >= WAIT_FOR_ROOM) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_wait_for_room_until_they_are_old() {
        let room = |(requests, seconds)| room_beside(requests, 16, Duration::from_secs(seconds));
        assert_eq!([(0, 1), (1, 1), (15, 1), (16, 1), (18, 30)].map(room), [8, 8, 1, 0, 1]);
    }
}
