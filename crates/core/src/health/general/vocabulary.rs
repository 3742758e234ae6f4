//! What the words that controllers use say about health.

/// What a name or a state says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Busy,
    Paused,
    Bad,
}

const BAD: &str = "fail failed failing failure failures error errors errored err erred degraded unhealthy invalid \
    stalled broken crash crashed crashing fatal faulted lost rejected denied forbidden unauthorized refused aborted \
    exception exceeded timeout timed expired conflict conflicted conflicts unreachable unsupported misconfigured \
    corrupt corrupted critical unrecoverable irrecoverable unable cannot blocked stuck down red dead terminal \
    canceled cancelled";
const BUSY: &str = "pending progress queued init wait await unknown unavailable unready unbound unsynced partial \
    partially submitted requested retry backoff incomplete outdated stale yellow offline disconnected missing";
const PAUSED: &str = "paused suspended stopped hibernated hibernating halted disabled";
const GOOD: &str = "ready available healthy running active succeeded success successful successfully complete \
    completed done finished ok green bound established synced synchronized reconciled applied deployed installed \
    provisioned created configured initialized accepted admitted programmed resolved valid validated verified approved \
    issued registered connected online up stable normal operational serving passed passing published launched";
/// Words in -ing that name a lasting state or a thing, where most name a change under way.
const STEADY: &str = "running serving passing listening watching working streaming replicating monitoring logging \
    tracing alerting warning binding routing mapping polling peering networking billing existing nothing ring string \
    ping setting accepting receiving following leading enforcing scheduling autoscaling";
const NEGATIONS: &str = "no not non without";

/// The words of `NotReady`, `HEALTH_OK`, `app-ready` or `DNSReady`, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut spaced = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let after_lower = at > 0 && letters[at - 1].is_lowercase();
        if letter.is_uppercase() && (after_lower || letters.get(at + 1).is_some_and(|next| next.is_lowercase())) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_good(word: &str) -> bool {
    is_among(word, GOOD)
}

pub fn is_negation(word: &str) -> bool {
    is_among(word, NEGATIONS)
}

/// Whether the word names a change under way, such as `provisioning`.
pub fn is_ongoing(word: &str) -> bool {
    word == "progress" || (word.ends_with("ing") && !is_among(word, STEADY) && !is_among(word, PAUSED))
}

/// The tone of a state, a reason or the type of a condition. Of several words, the gravest decides.
pub fn tone(text: &str) -> Option<Tone> {
    let words = words(text);
    let has = |list: &str| words.iter().any(|word| is_among(word, list));
    let has_run = |run: &[&str]| words.windows(run.len()).any(|window| window == run);
    let is_negated = has(NEGATIONS);
    let ends_well = words.last().is_some_and(|word| is_good(word));
    if has(BAD) && is_negated && words.len() == 2 {
        Some(Tone::Good)
    } else if has(BAD) || has_run(&["not", "found"]) {
        Some(Tone::Bad)
    } else if has(PAUSED) {
        (!is_negated).then_some(Tone::Paused)
    } else if has(BUSY)
        || words == ["new"]
        || has_run(&["out", "of"])
        || (!ends_well && words.iter().any(|word| is_ongoing(word)))
    {
        Some(Tone::Busy)
    } else if has(GOOD) || has_run(&["up", "to", "date"]) || has_run(&["in", "sync"]) {
        Some(if is_negated { Tone::Busy } else { Tone::Good })
    } else {
        None
    }
}
