//! Bounds how much work is done at once, without letting slow work stand in the way of the rest.

use std::collections::HashMap;
use std::future::pending;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::future::BoxFuture;
use lockage_engine::cluster::locked;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

/// A fetch holds a thread for as long as its server dawdles, so no one namespace may hold them all.
const FETCHES_OF_A_NAMESPACE: usize = 16;

/// Each sort of work has a queue of its own, so that a change or a repair never waits behind a thousand routine plans.
pub struct WorkQueues {
    fetch: Queue,
    /// Fetches for Apps that are delivered, at their interval or after a restart.
    refetch: Queue,
    /// Renders of charts that wait for no download. More of them than there are cores would only take more memory.
    pub chart: Queue,
    pub deliver: Queue,
    pub repair: Queue,
    pub look: Queue,
    /// Plans of Apps that are delivered, at their interval or after a restart.
    pub replan: Queue,
    /// Looks at Apps to which nothing has been written.
    pub survey: Queue,
    shares: Mutex<HashMap<(String, Share), Weak<Semaphore>>>,
}

/// What a namespace has only so much of.
#[derive(PartialEq, Eq, Hash)]
enum Share {
    Threads,
    /// Its fetches in the one queue or the other, so that routine ones, which wait long, keep no other from a thread.
    InQueue {
        is_routine: bool,
    },
}

pub struct Queue {
    places: Semaphore,
    /// Work that takes longer goes on, but gives up its place.
    longest: Duration,
    waiting: AtomicUsize,
}

/// The right to do one piece of a queue's work.
pub struct Place<'a> {
    permit: Option<SemaphorePermit<'a>>,
    longest: Duration,
}

/// Counts one waiter for as long as it lives, however its wait ends.
struct Waiter<'a>(&'a AtomicUsize);

impl WorkQueues {
    pub fn new(workers: usize) -> Self {
        let queue = |places, seconds| Queue {
            places: Semaphore::new(places),
            longest: Duration::from_secs(seconds),
            waiting: AtomicUsize::new(0),
        };
        Self {
            fetch: queue(2 * workers, 1),
            refetch: queue(2 * workers, 1),
            chart: queue(std::thread::available_parallelism().map_or(2, |cores| cores.get() + 1), 3),
            deliver: queue(workers, 5),
            repair: queue(workers, 2),
            look: queue(workers, 2),
            replan: queue(workers.div_ceil(2), 5),
            survey: queue(workers, 2),
            shares: Mutex::default(),
        }
    }

    /// Does a fetch, once there is room for what it will give. `work` is handed its namespace's right to a thread.
    ///
    /// What is fetched waits in memory for its run. So a fetch first goes through the line of that run's queue itself,
    /// behind all that was fetched before: when runs fall behind, fetches slow to their pace.
    pub async fn fetch<'a, T>(
        &self,
        namespace: &str,
        is_routine: bool,
        work: impl FnOnce(Option<OwnedSemaphorePermit>) -> BoxFuture<'a, T> + Send,
    ) -> T {
        let (queue, next) = if is_routine { (&self.refetch, &self.replan) } else { (&self.fetch, &self.deliver) };
        let _share = self.share(namespace, Share::InQueue { is_routine }).await;
        let (place, waiter) = (queue.enter().await, Waiter::new(&queue.waiting));
        drop((next.places.acquire().await, waiter));
        let work = Box::pin(async { work(self.share(namespace, Share::Threads).await).await });
        place.run(work, pending()).await
    }

    async fn share(&self, namespace: &str, share: Share) -> Option<OwnedSemaphorePermit> {
        let places = {
            let (mut all, key) = (locked(&self.shares), (namespace.to_owned(), share));
            all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
                let places = Arc::new(Semaphore::new(FETCHES_OF_A_NAMESPACE));
                all.retain(|_, places| places.strong_count() > 0);
                all.insert(key, Arc::downgrade(&places));
                places
            })
        };
        places.acquire_owned().await.ok()
    }

    pub fn depths(&self) -> [(&'static str, usize); 6] {
        let depth = |queue: &Queue| queue.waiting.load(Relaxed);
        [
            ("fetch", depth(&self.fetch) + depth(&self.refetch)),
            ("deliver", depth(&self.deliver)),
            ("repair", depth(&self.repair)),
            ("look", depth(&self.look)),
            ("replan", depth(&self.replan)),
            ("survey", depth(&self.survey)),
        ]
    }
}

impl Queue {
    /// Waits for a place. The work's future is best made only then, since it is large and a thousand may be waiting.
    pub async fn enter(&self) -> Place<'_> {
        let _waiter = Waiter::new(&self.waiting);
        Place { permit: self.places.acquire().await.ok(), longest: self.longest }
    }
}

impl Place<'_> {
    /// Does `work`. The place is given up early when `idle` ends.
    pub async fn run<T>(self, mut work: BoxFuture<'_, T>, idle: impl Future<Output = ()>) -> T {
        tokio::select! {
            done = &mut work => return done,
            () = pin!(idle) => {}
            () = tokio::time::sleep(self.longest) => {}
        }
        drop(self.permit);
        work.await
    }
}

impl<'a> Waiter<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::task::{JoinSet, yield_now};

    use super::*;

    /// Starts 200 Apps that each fetch and then run. Counts the fetched contents that wait for a run, and their most.
    fn start(queues: &Arc<WorkQueues>, is_routine: bool, namespaces: usize) -> (JoinSet<()>, Arc<[AtomicUsize; 2]>) {
        let (mut apps, counts) = (JoinSet::new(), Arc::<[AtomicUsize; 2]>::default());
        for app in 0..200 {
            let (queues, counts) = (queues.clone(), counts.clone());
            apps.spawn(async move {
                queues.fetch(&(app % namespaces).to_string(), is_routine, |_| yield_now().boxed()).await;
                let [held, most] = &*counts;
                most.fetch_max(held.fetch_add(1, Relaxed) + 1, Relaxed);
                let place = if is_routine { &queues.replan } else { &queues.deliver }.enter().await;
                held.fetch_sub(1, Relaxed);
                place.run(tokio::time::sleep(Duration::from_millis(2)).boxed(), pending()).await;
            });
        }
        (apps, counts)
    }

    #[tokio::test]
    async fn fetches_slow_to_the_pace_of_runs() {
        for (is_routine, namespaces) in [(true, 1), (true, 200), (false, 1), (false, 200)] {
            let (apps, counts) = start(&Arc::new(WorkQueues::new(2)), is_routine, namespaces);
            apps.join_all().await;
            assert!(counts[1].load(Relaxed) <= 8, "{counts:?} with {is_routine} {namespaces}");
        }
    }

    #[tokio::test]
    async fn routine_fetches_that_wait_for_room_hold_up_no_other() {
        let queues = Arc::new(WorkQueues::new(2));
        let stuck = queues.replan.enter().await;
        let (apps, counts) = start(&queues, true, 1);
        tokio::time::sleep(Duration::from_millis(50)).await;
        assert_eq!((counts[1].load(Relaxed), queues.depths()[0]), (0, ("fetch", FETCHES_OF_A_NAMESPACE)));
        let urgent = queues.fetch("0", false, |_| async {}.boxed());
        assert!(tokio::time::timeout(Duration::from_secs(5), urgent).await.is_ok());
        drop(stuck);
        apps.join_all().await;
    }
}
