//! What was made of some recent inputs. Most of an object is the same in its next version, and in its siblings.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

const SLOTS: usize = 128;

/// With the digest of its input.
type Slot<T> = Option<(u64, T)>;

pub(crate) struct Memo<T> {
    /// Keyed anew for each process, so that nobody can craft two inputs with one digest.
    hasher: RandomState,
    slots: Mutex<Vec<Slot<T>>>,
}

impl<T: Clone> Default for Memo<T> {
    fn default() -> Self {
        Self { hasher: RandomState::new(), slots: Mutex::new(vec![None; SLOTS]) }
    }
}

impl<T: Clone> Memo<T> {
    /// What `make` returns must depend on nothing but the input.
    pub fn recall(&self, input: impl Hash, make: impl FnOnce() -> T) -> T {
        self.recall_if(input, make, |_| true)
    }

    pub fn recall_if(&self, input: impl Hash, make: impl FnOnce() -> T, is_kept: impl FnOnce(&T) -> bool) -> T {
        let digest = self.hasher.hash_one(input);
        let at = (digest % SLOTS as u64) as usize;
        if let Some((_, known)) = self.slots()[at].as_ref().filter(|(own, _)| *own == digest) {
            return known.clone();
        }
        let made = make();
        if is_kept(&made) {
            self.slots()[at] = Some((digest, made.clone()));
        }
        made
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot<T>>> {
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
        assert_eq!([1, 2].map(|made| memo.recall_if("large", || made, |_| false)), [1, 2]);
    }
}
