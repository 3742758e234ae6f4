//! Tells a forge how the commits of one App or Fleet fare, in order, and tries again while it is down.

use std::sync::Arc;
use std::time::Duration;

use backon::Retryable;
use lockage_core::ObjectRef;
use lockage_core::api::{AppSpec, CommitStatus};
use lockage_core::app::forge::{Notice, Told};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::controller::Controller;
use crate::telemetry::Transition;

/// Enough for two commits of a Fleet with every wave that it may have.
const BACKLOG: usize = 128;
const RETRY_SECONDS: [u64; 7] = [1, 5, 15, 60, 120, 300, 600];

#[derive(Default)]
pub struct CommitStatuses {
    pub told: Told,
    /// Made when it is first needed. Its task ends when this is dropped and all is sent.
    queue: Option<mpsc::Sender<Post>>,
}

/// Whose commits they are.
pub struct Subject<'a> {
    pub id: ObjectRef,
    pub uid: &'a str,
    /// It has `commitStatus` and the account.
    pub spec: &'a AppSpec,
    pub repository: &'a str,
}

struct Post {
    /// What is announced if it fails, but for the reason.
    loss: Transition,
    account: Option<String>,
    forge: CommitStatus,
    repository: String,
    notice: Notice,
}

impl CommitStatuses {
    /// It never waits. `notices` is None once the subject is deleted.
    pub fn tell(&mut self, controller: &Arc<Controller>, subject: &Subject, notices: Option<Vec<Notice>>) {
        let Some(forge) = &subject.spec.commit_status else { return };
        let news = match notices {
            Some(notices) => notices.into_iter().flat_map(|notice| self.told.news(notice)).collect(),
            None => self.told.last_news(),
        };
        for notice in news {
            let queue = self.queue.get_or_insert_with(|| {
                let (sender, queue) = mpsc::channel(BACKLOG);
                tokio::spawn(controller.liveness.watch(send_all(controller.clone(), queue)));
                sender
            });
            let message = format!("the status of the commit {:.7} is not set", notice.commit);
            let (id, uid, reason) = (subject.id.clone(), subject.uid.to_owned(), "CommitStatusFailed".into());
            let (account, repository) = (subject.spec.service_account_name.clone(), subject.repository.to_owned());
            let loss = Transition { id, uid, warning: true, reason, message };
            if let Err(unsent) = queue.try_send(Post { loss, account, forge: forge.clone(), repository, notice }) {
                unsent.into_inner().lose(controller, "too many wait for the forge");
            }
        }
    }
}

async fn send_all(controller: Arc<Controller>, mut queue: mpsc::Receiver<Post>) {
    while let Some(post) = queue.recv().await {
        let pauses = RETRY_SECONDS.map(Duration::from_secs).into_iter();
        let sent = (|| Box::pin(post.send(&controller))).retry(pauses).sleep(sleep).when(|(_, may_pass)| *may_pass);
        if let Err((why, _)) = sent.await {
            post.lose(&controller, &why);
        }
    }
}

impl Post {
    /// A failure comes with whether another try may do better.
    async fn send(&self, controller: &Controller) -> Result<(), (String, bool)> {
        let _room = controller.forge_posts.acquire().await;
        let (home, name) = (&self.loss.id.namespace, &self.forge.secret_ref.name);
        let account = controller.account(home, self.account.as_deref()).await;
        let account = account.map_err(|_| ("its ServiceAccount cannot be used".to_owned(), true))?;
        let data =
            account.data("Secret", home, name).await.map_err(|error| (error.to_string(), error.is_transient()))?;
        let token = ["token", "bearerToken", "password"].iter().find_map(|key| data.get(*key));
        let token = token.ok_or_else(|| (format!("the Secret {name} has no key token; give it one"), false))?;
        let request = self.forge.request(&self.repository, &self.notice, String::from_utf8_lossy(token).trim());
        let answer = (controller.web.0)(request).await.map_err(|why| (why, true))?;
        if self.forge.has_taken(&answer) {
            return Ok(());
        }
        let is_limited = answer.status == 403 && answer.body.contains("rate limit");
        let why =
            format!("the forge answered {}; check commitStatus, and that its token may write statuses", answer.status);
        Err((why, is_limited || matches!(answer.status, 408 | 409 | 429 | 500..)))
    }

    fn lose(self, controller: &Controller, why: &str) {
        controller.announcer.announce(&Transition { message: format!("{}: {why}", self.loss.message), ..self.loss });
    }
}
