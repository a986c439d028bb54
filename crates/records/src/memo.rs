//! What was made of some recent inputs. Most of an object is the same in its next version, and in its siblings.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

const SLOTS: usize = 128;

pub(crate) struct Memo<T> {
    /// Keyed anew for each process, so that nobody can craft two inputs with one digest.
    hasher: RandomState,
    slots: Mutex<Box<[Option<(u64, T)>]>>,
}

impl<T: Clone> Default for Memo<T> {
    fn default() -> Self {
        Self { hasher: RandomState::new(), slots: Mutex::new(vec![None; SLOTS].into()) }
    }
}

impl<T: Clone> Memo<T> {
    /// What `make` returns must depend on nothing but the input.
    pub fn recall(&self, input: impl Hash, make: impl FnOnce() -> T) -> T {
        let digest = self.hasher.hash_one(input);
        let at = (digest % SLOTS as u64) as usize;
        if let Some((_, known)) = self.slots()[at].as_ref().filter(|(own, _)| *own == digest) {
            return known.clone();
        }
        let made = make();
        self.slots()[at] = Some((digest, made.clone()));
        made
    }

    fn slots(&self) -> MutexGuard<'_, Box<[Option<(u64, T)>]>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_input_is_not_worked_out_again_and_none_is_taken_for_another() {
        let memo = Memo::default();
        for input in (0..10 * SLOTS).chain(0..SLOTS) {
            assert_eq!(memo.recall(input, || input * 2), input * 2);
            assert_eq!(memo.recall(input, || 1), input * 2);
        }
    }
}
