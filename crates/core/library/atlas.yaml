# The Atlas operator. While Ready is false, its reason is the step that is under way or that failed.
- group: db.atlasgo.io
  kinds: [AtlasMigration, AtlasSchema]
  held: reason('Ready') == 'ApprovalPending'
  failed: isFalse('Ready') && !(reason('Ready') in ['Reconciling', 'GettingDevDB'])
  current: isTrue('Ready')
