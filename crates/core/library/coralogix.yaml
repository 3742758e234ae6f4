# The Coralogix operator.
- group: coralogix.com
  kinds: [Alert, RecordingRuleGroupSet]
  failed: isFalse('RemoteSynced')
  current: isTrue('RemoteSynced')
