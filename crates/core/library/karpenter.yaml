# Karpenter. Ready is Unknown while it works, and False when it cannot go on.
- group: karpenter.sh
  kinds: [NodeClaim, NodePool]
  failed: isFalse('Ready')
  current: isTrue('Ready')
