# GitOps Promoter. Ready says that it reconciled; a promotion is done once the proposed commit is the active one.
- group: promoter.argoproj.io
  kind: ChangeTransferPolicy
  failed: isFalse('Ready')
  current: isTrue('Ready') && status.active.dry.sha == status.proposed.dry.sha
- group: promoter.argoproj.io
  kind: PromotionStrategy
  failed: isFalse('Ready')
  current: >-
    isTrue('Ready') && size(status.environments) > 0 && status.environments.all(e,
      e.active.dry.sha == e.proposed.dry.sha && e.active.dry.sha == status.environments[0].active.dry.sha)
- group: promoter.argoproj.io
  kinds: [GitCommitStatus, TimedCommitStatus, WebRequestCommitStatus]
  failed: isFalse('Ready') || status.environments.exists(e, e.phase == 'failure')
  current: isTrue('Ready') && status.?environments.orValue([]).all(e, e.phase == 'success')
- group: promoter.argoproj.io
  kinds: [ArgoCDCommitStatus, CommitStatus, GitRepository, PullRequest, ScmProvider, ClusterScmProvider]
  failed: isFalse('Ready')
  current: isTrue('Ready')
