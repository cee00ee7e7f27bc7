use std::ops::{Deref, DerefMut};

use crate::bootstrap::Enrolment;

/// A client and its place on the roster, which are dropped on a thread of their own. Closing a
/// client takes a tenth of a second at best, and has no time limit when a broker has just come or
/// gone.
pub struct Detached<T: Send + 'static>(Option<(T, Enrolment)>);

impl<T: Send> Detached<T> {
    pub fn new(client: T, enrolment: Enrolment) -> Self {
        Self(Some((client, enrolment)))
    }
}

impl<T: Send> Deref for Detached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.as_ref().expect("only `drop` takes the client").0
    }
}

impl<T: Send> DerefMut for Detached<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0.as_mut().expect("only `drop` takes the client").0
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        let client = self.0.take();
        std::thread::spawn(move || drop(client));
    }
}
