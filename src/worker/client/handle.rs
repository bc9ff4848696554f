//! One worker as the page sees it. Every request ends in an answer or a failure, whatever happens to the worker.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures::channel::oneshot;
use wasm_bindgen::prelude::*;
use web_sys::{ErrorEvent, Event, MessageEvent, Worker};

use super::{Failure, describe_thrown, program};
use crate::trace::limits::RECORD_LESS;
use crate::worker::message::Message;
use crate::worker::protocol::{Answer, Phase, ReadPosition, Reply, Request};
use crate::worker::{liveness, stopwatch};

const USE_COMMAND: &str = "Or use the `ridgepoint` command, which is not held to a browser's memory.";

/// Owns a worker, and ends it when dropped.
pub struct WorkerHandle {
    connection: Rc<Connection>,
    _handlers: [Closure<dyn Fn(Event)>; 2],
}

type OnProgress = Box<dyn Fn(Phase, ReadPosition)>;
type AskResult = Result<Message<Answer>, Failure>;

/// The state that a handle shares with the worker's event handlers.
struct Connection {
    worker: Worker,
    has_started: Cell<bool>,
    /// The requests that await an answer, oldest first, which is the order in which the worker answers.
    waiting: RefCell<VecDeque<oneshot::Sender<AskResult>>>,
    on_progress: RefCell<Option<OnProgress>>,
    stopped_by: OnceCell<Failure>,
}

impl WorkerHandle {
    pub fn start(name: &str) -> Result<Self, Failure> {
        let connection = Rc::new(Connection {
            worker: program::start_worker(name).map_err(|error| Failure::could_not_start(&describe_thrown(&error)))?,
            has_started: Cell::new(false),
            waiting: RefCell::default(),
            on_progress: RefCell::default(),
            stopped_by: OnceCell::new(),
        });
        let [on_message, on_error] = [Connection::on_message, Connection::on_error].map(|handle| {
            let connection = Rc::clone(&connection);
            Closure::<dyn Fn(Event)>::new(move |event| handle(&connection, &event))
        });
        connection.worker.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
        connection.worker.set_onmessageerror(Some(on_error.as_ref().unchecked_ref()));
        connection.worker.set_onerror(Some(on_error.as_ref().unchecked_ref()));
        Ok(Self { connection, _handlers: [on_message, on_error] })
    }

    pub fn is_running(&self) -> bool {
        self.connection.stopped_by.get().is_none()
    }

    pub fn on_progress(&self, handler: impl Fn(Phase, ReadPosition) + 'static) {
        self.connection.on_progress.replace(Some(Box::new(handler)));
    }

    /// Sends the request at once, whether or not the answer is awaited.
    pub fn ask(&self, request: Message<Request>) -> impl Future<Output = AskResult> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.connection.waiting.borrow_mut().push_back(sender);
        match self.connection.stopped_by.get() {
            Some(failure) => self.connection.answer_oldest(Err(failure.clone())),
            None => request.post(&self.connection.worker),
        }
        async { receiver.await.unwrap_or(Err(Failure::Cancelled)) }
    }
}

impl Drop for WorkerHandle {
    fn drop(&mut self) {
        self.connection.stop(Failure::Cancelled);
    }
}

impl Connection {
    fn on_message(self: &Rc<Self>, event: &Event) {
        let Message { body, attachments } = match Message::decode(event.unchecked_ref::<MessageEvent>()) {
            Ok(reply) => reply,
            Err(error) => {
                self.stop(Failure::defect(&error.to_string()));
                return;
            }
        };
        match body {
            Reply::Started => self.has_started.set(true),
            Reply::HoldingLock { lock_name } => {
                let connection = Rc::clone(self);
                liveness::watch(&lock_name, move || connection.stop(vanished()));
            }
            Reply::Progress(phase, position) => {
                if let Some(handler) = &*self.on_progress.borrow() {
                    handler(phase, position);
                }
            }
            Reply::Answer(body, laps) => {
                stopwatch::publish(&laps);
                self.answer_oldest(Ok(Message { body, attachments }));
            }
            Reply::Refused(failure) => self.answer_oldest(Err(failure)),
        }
    }

    fn answer_oldest(&self, result: AskResult) {
        if let Some(asker) = self.waiting.borrow_mut().pop_front() {
            // The asker may have lost interest.
            let _ = asker.send(result);
        }
    }

    fn on_error(self: &Rc<Self>, event: &Event) {
        event.prevent_default();
        let message = event.dyn_ref::<ErrorEvent>().map_or_else(|| event.type_(), ErrorEvent::message);
        let cause = message.trim_start_matches("Uncaught ").replace('\n', " ");
        self.stop(if !self.has_started.get() {
            Failure::could_not_start(&cause)
        } else if is_out_of_memory(&cause) {
            Failure::Crashed(format!("The analyser ran out of memory. {RECORD_LESS} {USE_COMMAND}"))
        } else {
            Failure::defect(&cause)
        });
    }

    /// Ends the worker. Requests that are waiting, and any later ones, get the first failure.
    fn stop(&self, failure: Failure) {
        let failure = self.stopped_by.get_or_init(|| failure);
        self.worker.set_onmessage(None);
        self.worker.set_onmessageerror(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
        for asker in self.waiting.take() {
            let _ = asker.send(Err(failure.clone()));
        }
    }
}

fn vanished() -> Failure {
    Failure::Crashed(format!(
        "The browser stopped the analyser, as it may when memory is short. Close other tabs and open the trace again. \
         {USE_COMMAND}"
    ))
}

/// Whether an error means that memory ran out. A failed allocation is the only trap that skips the panic hook, and
/// browsers word it, and their own failures, variously.
fn is_out_of_memory(cause: &str) -> bool {
    let cause = cause.to_lowercase();
    let signs = ["runtimeerror: unreachable", "capacity overflow", "out of memory", "allocation failed"];
    signs.iter().any(|sign| cause.contains(sign))
}
