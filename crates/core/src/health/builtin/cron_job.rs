//! A CronJob is healthy once it exists. Its past runs say nothing of the template just written.

use crate::Object;
use crate::health::Verdict;

pub fn judge(cron_job: &Object) -> Verdict {
    match (cron_job["spec"]["suspend"] == true, cron_job["status"]["lastScheduleTime"].as_str()) {
        (true, _) => Verdict::suspended("Suspended", "spec.suspend is set"),
        (false, Some(time)) => Verdict::healthy("Scheduled", format!("it last started a Job at {time}")),
        (false, None) => Verdict::healthy("Scheduled", "it has not been due yet"),
    }
}
