---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.lockage.dev
spec:
  group: lockage.dev
  names:
    categories:
    - lockage
    kind: App
    plural: apps
    singular: app
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      type: string
    - jsonPath: ".status.health"
      name: Health
      type: string
    - jsonPath: ".status.delivery.state"
      name: Delivery
      type: string
    - jsonPath: ".status.revision"
      name: Revision
      type: integer
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      name: Message
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of objects that Lockage delivers as one, and whose health it reports.
        properties:
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            description: What to deliver, and how.
            properties:
              approval:
                description: With `Manual`, the controller publishes the plan of each new revision and waits for `lockage approve`.
                enum:
                - Automatic
                - Manual
                type: string
              canary:
                description: Tries the new Pods of Deployments on a share of the traffic, before the Deployments are changed.
                properties:
                  route:
                    description: An HTTPRoute that is to carry the exact weight. Without one, traffic is split by replicas.
                    properties:
                      name:
                        description: Its name.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      namespace:
                        description: That of the member of this name, or else of the first Deployment, unless set.
                        maxLength: 4096
                        type: string
                    required:
                    - name
                    type: object
                  selector:
                    description: The Deployments that get a canary. All unless set.
                    properties:
                      groupKind:
                        description: Every object of this kind.
                        properties:
                          group:
                            description: The API group, such as `apps`. Empty for the core group.
                            maxLength: 4096
                            type: string
                          kind:
                            description: The kind, such as `Deployment`.
                            maxLength: 4096
                            minLength: 1
                            type: string
                        required:
                        - kind
                        type: object
                      label:
                        description: Every object with these labels, whatever its kind.
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              description: A requirement on one label.
                              properties:
                                key:
                                  description: The label's key.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                                operator:
                                  description: How the label relates to `values`.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: Required for `In` and `NotIn`, forbidden otherwise.
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 128
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            maxItems: 128
                            type: array
                          matchLabels:
                            additionalProperties:
                              maxLength: 4096
                              type: string
                            description: Labels that must all be present with these values.
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: give exactly one of matchLabels and matchExpressions
                          rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                      name:
                        description: Narrows the selection to objects of this name.
                        maxLength: 4096
                        type: string
                      namespace:
                        description: Narrows the selection to objects in this namespace.
                        maxLength: 4096
                        type: string
                      type:
                        description: What to select by.
                        enum:
                        - GroupKind
                        - Label
                        type: string
                    required:
                    - type
                    type: object
                    x-kubernetes-validations:
                    - message: groupKind is required when type is GroupKind, and forbidden otherwise
                      rule: (self.type == 'GroupKind') == has(self.groupKind)
                    - message: label is required when type is Label, and forbidden otherwise
                      rule: (self.type == 'Label') == has(self.label)
                  steps:
                    description: Taken in order. The real objects are written after the last.
                    items:
                      description: A share of the traffic, and then its time, its tests and its approval, in that order.
                      properties:
                        approval:
                          description: With `Manual`, the step ends only when someone approves it.
                          enum:
                          - Automatic
                          - Manual
                          type: string
                        for:
                          description: How long the canary must serve without a break before its tests begin, such as `5m`.
                          maxLength: 4096
                          type: string
                        tests:
                          description: Tests that it must pass. They may use `{{ canary.name }}` and `{{ canary.namespace }}`.
                          items:
                            description: "A test that a revision must pass: a `name`, or `helmHooks`."
                            properties:
                              helmHooks:
                                description: Stands for the Pods and Jobs that are Helm test hooks.
                                type: boolean
                              name:
                                description: A Test among the manifests, or else in the app's home namespace.
                                maxLength: 4096
                                type: string
                              namespace:
                                description: Where it runs. That of the Test unless set.
                                maxLength: 4096
                                type: string
                              spec:
                                description: The test itself, written in place.
                                properties:
                                  historyLimit:
                                    description: How many finished TestRuns are kept. 20 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  http:
                                    description: One request, and the answer that passes.
                                    properties:
                                      body:
                                        description: The body to send.
                                        maxLength: 4096
                                        type: string
                                      bodyContains:
                                        description: Text that the first MiB of the answer must hold.
                                        maxLength: 4096
                                        type: string
                                      headers:
                                        additionalProperties:
                                          maxLength: 4096
                                          type: string
                                        description: Headers to send.
                                        type: object
                                      method:
                                        description: "`GET` unless set."
                                        maxLength: 4096
                                        type: string
                                      status:
                                        description: The status that passes. Any below 400 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      url:
                                        description: Where to send it.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - url
                                    type: object
                                  job:
                                    description: A JobSpec. The test passes when the Job completes.
                                    x-kubernetes-preserve-unknown-fields: true
                                  metric:
                                    description: A Prometheus query, and the values that pass.
                                    properties:
                                      count:
                                        description: How many measurements are made, at most 100. 1 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      failureLimit:
                                        description: How many of them may fail, or find no value. 0 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      interval:
                                        description: The time between measurements. `30s` unless set.
                                        maxLength: 4096
                                        type: string
                                      max:
                                        description: The greatest value that passes.
                                        format: double
                                        type: number
                                      min:
                                        description: The least value that passes.
                                        format: double
                                        type: number
                                      prometheus:
                                        description: Whom to ask, and what.
                                        properties:
                                          headers:
                                            additionalProperties:
                                              maxLength: 4096
                                              type: string
                                            description: Headers to send, such as `X-Scope-OrgID`.
                                            type: object
                                          query:
                                            description: PromQL that gives one number.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          secretRef:
                                            description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                            properties:
                                              name:
                                                description: The Secret's name.
                                                maxLength: 4096
                                                minLength: 1
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          url:
                                            description: Its address, up to but without `/api/v1`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - url
                                        - query
                                        type: object
                                    required:
                                    - prometheus
                                    type: object
                                  resource:
                                    description: An object to create, and what judges it.
                                    properties:
                                      failureProbes:
                                        description: It fails as soon as one of these holds.
                                        items:
                                          description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                          properties:
                                            cel:
                                              description: An expression is true.
                                              properties:
                                                expression:
                                                  description: CEL over `self` and the object's top-level keys.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                message:
                                                  description: Shown while the expression is not true.
                                                  maxLength: 4096
                                                  type: string
                                              required:
                                              - expression
                                              type: object
                                            conditionEqual:
                                              description: A condition has this status.
                                              properties:
                                                status:
                                                  description: "`\"True\"` or `\"False\"`."
                                                  enum:
                                                  - "True"
                                                  - "False"
                                                  type: string
                                                type:
                                                  description: The condition's type, such as `Ready`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - type
                                              - status
                                              type: object
                                            fieldValue:
                                              description: A field has this value.
                                              properties:
                                                fieldPath:
                                                  description: A path, such as `status.phase`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                value:
                                                  description: Numbers and booleans compare by their text.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              - value
                                              type: object
                                            fieldsEqual:
                                              description: Two fields are equal.
                                              properties:
                                                fieldA:
                                                  description: A path, such as `spec.replicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                fieldB:
                                                  description: A path, such as `status.readyReplicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldA
                                              - fieldB
                                              type: object
                                            type:
                                              description: Which member is used.
                                              enum:
                                              - ConditionEqual
                                              - FieldsEqual
                                              - FieldValue
                                              - CEL
                                              type: string
                                          required:
                                          - type
                                          type: object
                                          x-kubernetes-validations:
                                          - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                            rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                          - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                            rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                          - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                            rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                          - message: cel is required when type is CEL, and forbidden otherwise
                                            rule: (self.type == 'CEL') == has(self.cel)
                                        maxItems: 128
                                        type: array
                                      object:
                                        description: The whole object. Each attempt gives it a name and a namespace.
                                        x-kubernetes-preserve-unknown-fields: true
                                      probes:
                                        description: It passes when all of these hold.
                                        items:
                                          description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                          properties:
                                            cel:
                                              description: An expression is true.
                                              properties:
                                                expression:
                                                  description: CEL over `self` and the object's top-level keys.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                message:
                                                  description: Shown while the expression is not true.
                                                  maxLength: 4096
                                                  type: string
                                              required:
                                              - expression
                                              type: object
                                            conditionEqual:
                                              description: A condition has this status.
                                              properties:
                                                status:
                                                  description: "`\"True\"` or `\"False\"`."
                                                  enum:
                                                  - "True"
                                                  - "False"
                                                  type: string
                                                type:
                                                  description: The condition's type, such as `Ready`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - type
                                              - status
                                              type: object
                                            fieldValue:
                                              description: A field has this value.
                                              properties:
                                                fieldPath:
                                                  description: A path, such as `status.phase`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                value:
                                                  description: Numbers and booleans compare by their text.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              - value
                                              type: object
                                            fieldsEqual:
                                              description: Two fields are equal.
                                              properties:
                                                fieldA:
                                                  description: A path, such as `spec.replicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                fieldB:
                                                  description: A path, such as `status.readyReplicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldA
                                              - fieldB
                                              type: object
                                            type:
                                              description: Which member is used.
                                              enum:
                                              - ConditionEqual
                                              - FieldsEqual
                                              - FieldValue
                                              - CEL
                                              type: string
                                          required:
                                          - type
                                          type: object
                                          x-kubernetes-validations:
                                          - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                            rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                          - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                            rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                          - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                            rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                          - message: cel is required when type is CEL, and forbidden otherwise
                                            rule: (self.type == 'CEL') == has(self.cel)
                                        maxItems: 128
                                        type: array
                                    required:
                                    - object
                                    type: object
                                  retries:
                                    description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  serviceAccountName:
                                    description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                                    maxLength: 4096
                                    type: string
                                  suite:
                                    description: Other Tests, run in order until one fails.
                                    items:
                                      description: A Test of the same namespace.
                                      properties:
                                        name:
                                          description: The Test's name.
                                          maxLength: 4096
                                          minLength: 1
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    maxItems: 128
                                    type: array
                                  timeout:
                                    description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                                    maxLength: 4096
                                    type: string
                                type: object
                            type: object
                          maxItems: 16
                          type: array
                        weight:
                          description: The canary's share of the traffic, in percent.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                      required:
                      - weight
                      type: object
                    maxItems: 20
                    minItems: 1
                    type: array
                required:
                - steps
                type: object
              cluster:
                description: Delivers the app to another cluster or namespace. What its sources and tests name is still read in the App's own namespace.
                properties:
                  name:
                    description: The app's name there. The App's own unless set.
                    maxLength: 63
                    type: string
                  namespace:
                    description: The app's namespace there, which holds its record. It has the name of the App's own unless set.
                    maxLength: 63
                    type: string
                  secretRef:
                    description: The Secret, of the App's namespace, that holds its kubeconfig. That may run no plugin and name no file. Without it, the app is in the App's own cluster, and is delivered as the App's account.
                    properties:
                      key:
                        description: The key that holds it. Unless set, the first of `value`, `value.yaml`, `kubeconfig` and `config`, or the only one.
                        maxLength: 4096
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 4096
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
              collisionProtection:
                description: What to do about an object that exists and is not the app's. `Prevent` unless set.
                enum:
                - Prevent
                - IfNoController
                - None
                type: string
              commitStatus:
                description: The forge that is told how the delivery of each commit goes.
                properties:
                  provider:
                    description: The kind of forge.
                    enum:
                    - github
                    - gitlab
                    - gitea
                    type: string
                  secretRef:
                    description: Holds `token`, `bearerToken` or `password`.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 4096
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: The forge's own address, such as `https://example.com/gitea`. The server of the git source unless set.
                    maxLength: 4096
                    type: string
                required:
                - provider
                - secretRef
                type: object
              createNamespace:
                description: Creates the App's own namespace, and the target or default one, if they are missing. The app does not own them.
                type: boolean
              defaultNamespace:
                description: The namespace of objects that name none, and that of a chart's release. The App's own unless set. Unlike `targetNamespace`, it moves nothing.
                maxLength: 4096
                type: string
              degradedGraceSeconds:
                description: How long a member may stay Degraded before the rollout fails. 180 unless set.
                format: int32
                minimum: 0
                type: integer
              deletionPolicy:
                description: What deleting the App does. `Delete`, unless set, deletes its members; `Orphan` lets them go; `Keep` leaves them and the record to the command line.
                enum:
                - Delete
                - Orphan
                - Keep
                type: string
              dependsOn:
                description: Apps that must be Ready before this one is delivered, and have its commit if they follow the same branch.
                items:
                  description: Another App.
                  properties:
                    name:
                      description: The App's name.
                      maxLength: 63
                      minLength: 1
                      type: string
                    namespace:
                      description: Its namespace, if that is another. The dependant's account must be allowed to get it there.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
              driftPolicy:
                description: "What the controller does about a member that someone changed or deleted: `Repair`, unless set, or `Report`."
                enum:
                - Repair
                - Report
                type: string
              exposeConditions:
                description: Members' health or conditions, to be shown as conditions of the App.
                items:
                  description: Shows the selected members' health, or one of their conditions, as a condition of the App.
                  properties:
                    condition:
                      description: The type of the members' condition to show. Their health unless set.
                      maxLength: 4096
                      type: string
                    selector:
                      description: The members, of which all must be well for it to be True.
                      properties:
                        groupKind:
                          description: Every object of this kind.
                          properties:
                            group:
                              description: The API group, such as `apps`. Empty for the core group.
                              maxLength: 4096
                              type: string
                            kind:
                              description: The kind, such as `Deployment`.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - kind
                          type: object
                        label:
                          description: Every object with these labels, whatever its kind.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                description: A requirement on one label.
                                properties:
                                  key:
                                    description: The label's key.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  operator:
                                    description: How the label relates to `values`.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Required for `In` and `NotIn`, forbidden otherwise.
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 128
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              maxItems: 128
                              type: array
                            matchLabels:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Labels that must all be present with these values.
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of matchLabels and matchExpressions
                            rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                        name:
                          description: Narrows the selection to objects of this name.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: Narrows the selection to objects in this namespace.
                          maxLength: 4096
                          type: string
                        type:
                          description: What to select by.
                          enum:
                          - GroupKind
                          - Label
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: groupKind is required when type is GroupKind, and forbidden otherwise
                        rule: (self.type == 'GroupKind') == has(self.groupKind)
                      - message: label is required when type is Label, and forbidden otherwise
                        rule: (self.type == 'Label') == has(self.label)
                    type:
                      description: The type of the App's condition, such as `DatabaseReady`.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - type
                  - selector
                  type: object
                  x-kubernetes-validations:
                  - message: Ready, Reconciling, Stalled, Healthy, Drifted, Suspended are the controller's own conditions
                    rule: "!(self.type in [\"Ready\",\"Reconciling\",\"Stalled\",\"Healthy\",\"Drifted\",\"Suspended\"])"
                maxItems: 128
                type: array
              fleet:
                description: Set by the Fleet that has made this App, and by nobody else.
                properties:
                  content:
                    description: A digest of all that the App is given. It is empty for a target that joined with an earlier revision.
                    maxLength: 4096
                    type: string
                  pins:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: What each branch, tag, version range, URL, ConfigMap and Secret stood for. The App delivers nothing else.
                    type: object
                  revision:
                    description: The Fleet's revision.
                    format: int64
                    minimum: 0
                    type: integer
                  rollBackTo:
                    description: The App's own revision to bring back, in place of what its sources give.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              healthRules:
                description: When objects of a kind are healthy. The first rule for a kind decides, ahead of all that is built in.
                items:
                  description: Says when objects of a kind are healthy. The expressions are CEL over `self` and the object's top-level keys. They are tried in the order `suspended`, `held`, `inProgress`, `failed`, `current`; if none is true, it is Progressing.
                  properties:
                    apiVersion:
                      description: In place of `group`, as Flux writes it. The rule holds for every version.
                      maxLength: 4096
                      type: string
                    current:
                      description: True when it is Healthy.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    failed:
                      description: True when it is Degraded.
                      maxLength: 4096
                      type: string
                    group:
                      description: The API group; `*.example.com` means every group under that domain. The core group if left out.
                      maxLength: 4096
                      type: string
                    held:
                      description: "True when it has stopped to wait for someone: Suspended, and a rollout waits."
                      maxLength: 4096
                      type: string
                    inProgress:
                      description: True when it is Progressing.
                      maxLength: 4096
                      type: string
                    kind:
                      description: The kind. With neither this nor `kinds`, the rule holds for the whole group.
                      maxLength: 4096
                      type: string
                    kinds:
                      description: In place of `kind`, for several.
                      items:
                        maxLength: 4096
                        type: string
                      maxItems: 128
                      type: array
                    message:
                      description: CEL that makes the verdict's message from the object, or plain text to show while it is not Healthy.
                      maxLength: 4096
                      type: string
                    suspended:
                      description: "True when the manifest asks for a pause: Suspended, and a rollout goes on."
                      maxLength: 4096
                      type: string
                  required:
                  - current
                  type: object
                maxItems: 128
                type: array
              ignoreFields:
                description: Fields that are written on create and left alone afterwards.
                items:
                  description: Fields that something else manages once the object exists.
                  properties:
                    paths:
                      description: Field paths, such as `spec.replicas`.
                      items:
                        maxLength: 4096
                        type: string
                      maxItems: 128
                      minItems: 1
                      type: array
                    selector:
                      description: The objects that this is about.
                      properties:
                        groupKind:
                          description: Every object of this kind.
                          properties:
                            group:
                              description: The API group, such as `apps`. Empty for the core group.
                              maxLength: 4096
                              type: string
                            kind:
                              description: The kind, such as `Deployment`.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - kind
                          type: object
                        label:
                          description: Every object with these labels, whatever its kind.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                description: A requirement on one label.
                                properties:
                                  key:
                                    description: The label's key.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  operator:
                                    description: How the label relates to `values`.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Required for `In` and `NotIn`, forbidden otherwise.
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 128
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              maxItems: 128
                              type: array
                            matchLabels:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Labels that must all be present with these values.
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of matchLabels and matchExpressions
                            rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                        name:
                          description: Narrows the selection to objects of this name.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: Narrows the selection to objects in this namespace.
                          maxLength: 4096
                          type: string
                        type:
                          description: What to select by.
                          enum:
                          - GroupKind
                          - Label
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: groupKind is required when type is GroupKind, and forbidden otherwise
                        rule: (self.type == 'GroupKind') == has(self.groupKind)
                      - message: label is required when type is Label, and forbidden otherwise
                        rule: (self.type == 'Label') == has(self.label)
                  required:
                  - selector
                  - paths
                  type: object
                maxItems: 128
                type: array
              images:
                description: Changes to containers' images, made after the patches.
                items:
                  description: Another name, tag or digest for the containers of one image.
                  properties:
                    digest:
                      description: Replaces the digest, and any tag but `newTag`.
                      maxLength: 4096
                      type: string
                    name:
                      description: The image as the source names it, with no tag.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    newName:
                      description: Replaces the name.
                      maxLength: 4096
                      type: string
                    newTag:
                      description: Replaces the tag, and any digest.
                      maxLength: 4096
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
              interval:
                description: How often the controller reads the sources again, such as `90s` or `1h`. `5m` unless set.
                maxLength: 16
                pattern: "^([0-9]+(h|m|s))+$"
                type: string
              objectSettings:
                description: The `lockage.dev/` annotations, by selector, for objects whose YAML cannot be edited.
                items:
                  description: Stands in for annotations on the selected objects. An object's own annotation wins, then the first entry.
                  properties:
                    collisionProtection:
                      description: As `lockage.dev/collision-protection`.
                      enum:
                      - Prevent
                      - IfNoController
                      - None
                      type: string
                    movedFrom:
                      description: "As `lockage.dev/moved-from`: `NAMESPACE/APP`."
                      maxLength: 4096
                      type: string
                    phase:
                      description: As `lockage.dev/phase`.
                      maxLength: 4096
                      type: string
                    prune:
                      description: As `lockage.dev/prune`.
                      enum:
                      - enabled
                      - disabled
                      type: string
                    replace:
                      description: As `lockage.dev/replace`.
                      enum:
                      - never
                      - when-immutable
                      type: string
                    selector:
                      description: The objects that this is about.
                      properties:
                        groupKind:
                          description: Every object of this kind.
                          properties:
                            group:
                              description: The API group, such as `apps`. Empty for the core group.
                              maxLength: 4096
                              type: string
                            kind:
                              description: The kind, such as `Deployment`.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - kind
                          type: object
                        label:
                          description: Every object with these labels, whatever its kind.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                description: A requirement on one label.
                                properties:
                                  key:
                                    description: The label's key.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  operator:
                                    description: How the label relates to `values`.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Required for `In` and `NotIn`, forbidden otherwise.
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 128
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              maxItems: 128
                              type: array
                            matchLabels:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Labels that must all be present with these values.
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of matchLabels and matchExpressions
                            rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                        name:
                          description: Narrows the selection to objects of this name.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: Narrows the selection to objects in this namespace.
                          maxLength: 4096
                          type: string
                        type:
                          description: What to select by.
                          enum:
                          - GroupKind
                          - Label
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: groupKind is required when type is GroupKind, and forbidden otherwise
                        rule: (self.type == 'GroupKind') == has(self.groupKind)
                      - message: label is required when type is Label, and forbidden otherwise
                        rule: (self.type == 'Label') == has(self.label)
                    wait:
                      description: As `lockage.dev/wait`.
                      enum:
                      - enabled
                      - disabled
                      type: string
                  required:
                  - selector
                  type: object
                maxItems: 128
                type: array
              patches:
                description: Changes to the objects of every source, in order.
                items:
                  description: A strategic merge patch or a JSON patch.
                  properties:
                    patch:
                      description: The patch, as YAML or JSON text.
                      maxLength: 262144
                      minLength: 1
                      type: string
                    target:
                      description: The objects to patch. Without it, a strategic merge patch names its own.
                      properties:
                        annotationSelector:
                          description: The same, over annotations.
                          maxLength: 4096
                          type: string
                        group:
                          description: A regular expression for the whole API group.
                          maxLength: 4096
                          type: string
                        kind:
                          description: The same for the kind.
                          maxLength: 4096
                          type: string
                        labelSelector:
                          description: A selector such as `tier=web,stage!=dev`.
                          maxLength: 4096
                          type: string
                        name:
                          description: The same for the name.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: The same for the namespace.
                          maxLength: 4096
                          type: string
                        version:
                          description: The same for the version.
                          maxLength: 4096
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                maxItems: 128
                type: array
              phases:
                description: Groups of objects, rolled out one after another. Each must be healthy before the next is written.
                items:
                  description: A group of objects that is rolled out, and must be healthy, before the next.
                  properties:
                    collisionProtection:
                      description: Overrides the app's setting for this phase's objects.
                      enum:
                      - Prevent
                      - IfNoController
                      - None
                      type: string
                    name:
                      description: Unique in the app. List a phase called `default` to place the objects that are in no other.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    objects:
                      description: Objects written in place.
                      items:
                        description: An object written in its phase.
                        properties:
                          collisionProtection:
                            description: Overrides the phase's setting for this object.
                            enum:
                            - Prevent
                            - IfNoController
                            - None
                            type: string
                          object:
                            description: The whole object.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - object
                        type: object
                      type: array
                    select:
                      description: Takes the objects that any of these selects. The first phase to select an object gets it.
                      items:
                        description: Picks objects. The member that `type` names is required, and the other is forbidden.
                        properties:
                          groupKind:
                            description: Every object of this kind.
                            properties:
                              group:
                                description: The API group, such as `apps`. Empty for the core group.
                                maxLength: 4096
                                type: string
                              kind:
                                description: The kind, such as `Deployment`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - kind
                            type: object
                          label:
                            description: Every object with these labels, whatever its kind.
                            properties:
                              matchExpressions:
                                description: Requirements that must all hold.
                                items:
                                  description: A requirement on one label.
                                  properties:
                                    key:
                                      description: The label's key.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    operator:
                                      description: How the label relates to `values`.
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      type: string
                                    values:
                                      description: Required for `In` and `NotIn`, forbidden otherwise.
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 128
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                maxItems: 128
                                type: array
                              matchLabels:
                                additionalProperties:
                                  maxLength: 4096
                                  type: string
                                description: Labels that must all be present with these values.
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give exactly one of matchLabels and matchExpressions
                              rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                          name:
                            description: Narrows the selection to objects of this name.
                            maxLength: 4096
                            type: string
                          namespace:
                            description: Narrows the selection to objects in this namespace.
                            maxLength: 4096
                            type: string
                          type:
                            description: What to select by.
                            enum:
                            - GroupKind
                            - Label
                            type: string
                        required:
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: groupKind is required when type is GroupKind, and forbidden otherwise
                          rule: (self.type == 'GroupKind') == has(self.groupKind)
                        - message: label is required when type is Label, and forbidden otherwise
                          rule: (self.type == 'Label') == has(self.label)
                      maxItems: 128
                      type: array
                    tests:
                      description: Tests that must pass, in order, once the phase is healthy and before the next is written.
                      items:
                        description: "A test that a revision must pass: a `name`, or `helmHooks`."
                        properties:
                          helmHooks:
                            description: Stands for the Pods and Jobs that are Helm test hooks.
                            type: boolean
                          name:
                            description: A Test among the manifests, or else in the app's home namespace.
                            maxLength: 4096
                            type: string
                          namespace:
                            description: Where it runs. That of the Test unless set.
                            maxLength: 4096
                            type: string
                          spec:
                            description: The test itself, written in place.
                            properties:
                              historyLimit:
                                description: How many finished TestRuns are kept. 20 unless set.
                                format: int32
                                minimum: 0
                                type: integer
                              http:
                                description: One request, and the answer that passes.
                                properties:
                                  body:
                                    description: The body to send.
                                    maxLength: 4096
                                    type: string
                                  bodyContains:
                                    description: Text that the first MiB of the answer must hold.
                                    maxLength: 4096
                                    type: string
                                  headers:
                                    additionalProperties:
                                      maxLength: 4096
                                      type: string
                                    description: Headers to send.
                                    type: object
                                  method:
                                    description: "`GET` unless set."
                                    maxLength: 4096
                                    type: string
                                  status:
                                    description: The status that passes. Any below 400 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  url:
                                    description: Where to send it.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - url
                                type: object
                              job:
                                description: A JobSpec. The test passes when the Job completes.
                                x-kubernetes-preserve-unknown-fields: true
                              metric:
                                description: A Prometheus query, and the values that pass.
                                properties:
                                  count:
                                    description: How many measurements are made, at most 100. 1 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  failureLimit:
                                    description: How many of them may fail, or find no value. 0 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  interval:
                                    description: The time between measurements. `30s` unless set.
                                    maxLength: 4096
                                    type: string
                                  max:
                                    description: The greatest value that passes.
                                    format: double
                                    type: number
                                  min:
                                    description: The least value that passes.
                                    format: double
                                    type: number
                                  prometheus:
                                    description: Whom to ask, and what.
                                    properties:
                                      headers:
                                        additionalProperties:
                                          maxLength: 4096
                                          type: string
                                        description: Headers to send, such as `X-Scope-OrgID`.
                                        type: object
                                      query:
                                        description: PromQL that gives one number.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      secretRef:
                                        description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                        properties:
                                          name:
                                            description: The Secret's name.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      url:
                                        description: Its address, up to but without `/api/v1`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - url
                                    - query
                                    type: object
                                required:
                                - prometheus
                                type: object
                              resource:
                                description: An object to create, and what judges it.
                                properties:
                                  failureProbes:
                                    description: It fails as soon as one of these holds.
                                    items:
                                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                      properties:
                                        cel:
                                          description: An expression is true.
                                          properties:
                                            expression:
                                              description: CEL over `self` and the object's top-level keys.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                            message:
                                              description: Shown while the expression is not true.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - expression
                                          type: object
                                        conditionEqual:
                                          description: A condition has this status.
                                          properties:
                                            status:
                                              description: "`\"True\"` or `\"False\"`."
                                              enum:
                                              - "True"
                                              - "False"
                                              type: string
                                            type:
                                              description: The condition's type, such as `Ready`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - type
                                          - status
                                          type: object
                                        fieldValue:
                                          description: A field has this value.
                                          properties:
                                            fieldPath:
                                              description: A path, such as `status.phase`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                            value:
                                              description: Numbers and booleans compare by their text.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - fieldPath
                                          - value
                                          type: object
                                        fieldsEqual:
                                          description: Two fields are equal.
                                          properties:
                                            fieldA:
                                              description: A path, such as `spec.replicas`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                            fieldB:
                                              description: A path, such as `status.readyReplicas`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - fieldA
                                          - fieldB
                                          type: object
                                        type:
                                          description: Which member is used.
                                          enum:
                                          - ConditionEqual
                                          - FieldsEqual
                                          - FieldValue
                                          - CEL
                                          type: string
                                      required:
                                      - type
                                      type: object
                                      x-kubernetes-validations:
                                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                      - message: cel is required when type is CEL, and forbidden otherwise
                                        rule: (self.type == 'CEL') == has(self.cel)
                                    maxItems: 128
                                    type: array
                                  object:
                                    description: The whole object. Each attempt gives it a name and a namespace.
                                    x-kubernetes-preserve-unknown-fields: true
                                  probes:
                                    description: It passes when all of these hold.
                                    items:
                                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                      properties:
                                        cel:
                                          description: An expression is true.
                                          properties:
                                            expression:
                                              description: CEL over `self` and the object's top-level keys.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                            message:
                                              description: Shown while the expression is not true.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - expression
                                          type: object
                                        conditionEqual:
                                          description: A condition has this status.
                                          properties:
                                            status:
                                              description: "`\"True\"` or `\"False\"`."
                                              enum:
                                              - "True"
                                              - "False"
                                              type: string
                                            type:
                                              description: The condition's type, such as `Ready`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - type
                                          - status
                                          type: object
                                        fieldValue:
                                          description: A field has this value.
                                          properties:
                                            fieldPath:
                                              description: A path, such as `status.phase`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                            value:
                                              description: Numbers and booleans compare by their text.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - fieldPath
                                          - value
                                          type: object
                                        fieldsEqual:
                                          description: Two fields are equal.
                                          properties:
                                            fieldA:
                                              description: A path, such as `spec.replicas`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                            fieldB:
                                              description: A path, such as `status.readyReplicas`.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - fieldA
                                          - fieldB
                                          type: object
                                        type:
                                          description: Which member is used.
                                          enum:
                                          - ConditionEqual
                                          - FieldsEqual
                                          - FieldValue
                                          - CEL
                                          type: string
                                      required:
                                      - type
                                      type: object
                                      x-kubernetes-validations:
                                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                      - message: cel is required when type is CEL, and forbidden otherwise
                                        rule: (self.type == 'CEL') == has(self.cel)
                                    maxItems: 128
                                    type: array
                                required:
                                - object
                                type: object
                              retries:
                                description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                                format: int32
                                minimum: 0
                                type: integer
                              serviceAccountName:
                                description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                                maxLength: 4096
                                type: string
                              suite:
                                description: Other Tests, run in order until one fails.
                                items:
                                  description: A Test of the same namespace.
                                  properties:
                                    name:
                                      description: The Test's name.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - name
                                  type: object
                                maxItems: 128
                                type: array
                              timeout:
                                description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                                maxLength: 4096
                                type: string
                            type: object
                        type: object
                      maxItems: 16
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
              postBuild:
                description: Variables to put into the objects of every source, as Flux does.
                properties:
                  substitute:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: Variables, which override those of `substituteFrom`.
                    type: object
                  substituteFrom:
                    description: Objects whose keys are variables. A later one overrides an earlier.
                    items:
                      description: A ConfigMap or a Secret in the app's namespace.
                      properties:
                        kind:
                          description: What a Secret holds is masked wherever it lands.
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        optional:
                          description: Passes over it if it does not exist.
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 128
                    type: array
                type: object
              progressDeadlineMinutes:
                description: How long a revision may take from its start before it fails.
                format: int32
                minimum: 1
                type: integer
              progressionProbes:
                description: What must be true of objects, beyond their health, before the rollout moves on.
                items:
                  description: Assertions that the selected objects must pass, on top of being healthy.
                  properties:
                    assertions:
                      description: One or more, which must all hold.
                      items:
                        description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                        properties:
                          cel:
                            description: An expression is true.
                            properties:
                              expression:
                                description: CEL over `self` and the object's top-level keys.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              message:
                                description: Shown while the expression is not true.
                                maxLength: 4096
                                type: string
                            required:
                            - expression
                            type: object
                          conditionEqual:
                            description: A condition has this status.
                            properties:
                              status:
                                description: "`\"True\"` or `\"False\"`."
                                enum:
                                - "True"
                                - "False"
                                type: string
                              type:
                                description: The condition's type, such as `Ready`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - type
                            - status
                            type: object
                          fieldValue:
                            description: A field has this value.
                            properties:
                              fieldPath:
                                description: A path, such as `status.phase`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              value:
                                description: Numbers and booleans compare by their text.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - fieldPath
                            - value
                            type: object
                          fieldsEqual:
                            description: Two fields are equal.
                            properties:
                              fieldA:
                                description: A path, such as `spec.replicas`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              fieldB:
                                description: A path, such as `status.readyReplicas`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - fieldA
                            - fieldB
                            type: object
                          type:
                            description: Which member is used.
                            enum:
                            - ConditionEqual
                            - FieldsEqual
                            - FieldValue
                            - CEL
                            type: string
                        required:
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                          rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                        - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                          rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                        - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                          rule: (self.type == 'FieldValue') == has(self.fieldValue)
                        - message: cel is required when type is CEL, and forbidden otherwise
                          rule: (self.type == 'CEL') == has(self.cel)
                      maxItems: 128
                      minItems: 1
                      type: array
                    selector:
                      description: The objects that this is about, in every phase.
                      properties:
                        groupKind:
                          description: Every object of this kind.
                          properties:
                            group:
                              description: The API group, such as `apps`. Empty for the core group.
                              maxLength: 4096
                              type: string
                            kind:
                              description: The kind, such as `Deployment`.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - kind
                          type: object
                        label:
                          description: Every object with these labels, whatever its kind.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                description: A requirement on one label.
                                properties:
                                  key:
                                    description: The label's key.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  operator:
                                    description: How the label relates to `values`.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Required for `In` and `NotIn`, forbidden otherwise.
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 128
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              maxItems: 128
                              type: array
                            matchLabels:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Labels that must all be present with these values.
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of matchLabels and matchExpressions
                            rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                        name:
                          description: Narrows the selection to objects of this name.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: Narrows the selection to objects in this namespace.
                          maxLength: 4096
                          type: string
                        type:
                          description: What to select by.
                          enum:
                          - GroupKind
                          - Label
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: groupKind is required when type is GroupKind, and forbidden otherwise
                        rule: (self.type == 'GroupKind') == has(self.groupKind)
                      - message: label is required when type is Label, and forbidden otherwise
                        rule: (self.type == 'Label') == has(self.label)
                  required:
                  - selector
                  - assertions
                  type: object
                maxItems: 128
                type: array
              prune:
                description: How objects that left the source are deleted.
                properties:
                  enabled:
                    description: When false, objects that left the source are let go instead of deleted.
                    type: boolean
                  max:
                    description: "The most that one run may delete: a count, or a share of the app such as `50%`."
                    x-kubernetes-int-or-string: true
                type: object
              restartOnConfigChange:
                description: Rolls a workload's Pods when the data changes of a member ConfigMap or Secret that they use.
                type: boolean
              rollbackOnFailure:
                description: Returns to the last good revision when a new one fails.
                type: boolean
              serviceAccountName:
                description: The ServiceAccount, of the App's namespace, that the controller acts as.
                maxLength: 4096
                type: string
              sources:
                description: Where the app's objects come from.
                items:
                  description: One origin of objects, and at most one renderer.
                  properties:
                    chart:
                      description: A chart in a Helm repository. It is always rendered by Helm.
                      properties:
                        name:
                          description: The chart's name.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        repository:
                          description: The repository's `https://`, `http://` or `oci://` URL.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        secretRef:
                          description: Holds `username` and `password`.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        version:
                          description: A version or a semver range. The highest release unless set.
                          maxLength: 4096
                          type: string
                      required:
                      - repository
                      - name
                      type: object
                    configMap:
                      description: A ConfigMap in the app's namespace, read as a folder with a file for each key.
                      properties:
                        key:
                          description: The one key to read, whatever its suffix.
                          maxLength: 4096
                          type: string
                        name:
                          description: The ConfigMap's name.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    directory:
                      description: Which of the files in the origin's folder are read.
                      properties:
                        exclude:
                          description: Leaves out the files whose path matches.
                          maxLength: 4096
                          type: string
                        include:
                          description: Reads only the files whose path from the folder matches, such as `{*.yaml,base/*}`. A `*` matches `/` too.
                          maxLength: 4096
                          type: string
                        recurse:
                          description: Reads the subfolders too, as a source without `directory` does.
                          type: boolean
                      type: object
                    git:
                      description: A git repository.
                      properties:
                        path:
                          description: A file or folder in the repository.
                          maxLength: 4096
                          type: string
                        ref:
                          description: A branch, a tag, a full commit or a semver range of tags. The default branch unless set.
                          maxLength: 4096
                          type: string
                        secretRef:
                          description: Holds `username` and `password`, or `identity` and `known_hosts`.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        url:
                          description: What `git clone` would be given.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - url
                      type: object
                    helm:
                      description: Renders the origin as a Helm chart.
                      properties:
                        releaseName:
                          description: The app's name unless set.
                          maxLength: 4096
                          type: string
                        skipCrds:
                          description: Leaves out the chart's `crds/` folder.
                          type: boolean
                        values:
                          description: Values, which override those of `valuesFiles`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFiles:
                          description: Files of values, each relative to the source's folder or else to the App's file.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          type: array
                        valuesFrom:
                          description: Values from elsewhere, each over the last, and all beneath `valuesFiles`.
                          items:
                            description: "A chart's values: a `kind` and a `name`, or `git`."
                            properties:
                              git:
                                description: A file of values in a repository.
                                properties:
                                  path:
                                    description: A file or folder in the repository.
                                    maxLength: 4096
                                    type: string
                                  ref:
                                    description: A branch, a tag, a full commit or a semver range of tags. The default branch unless set.
                                    maxLength: 4096
                                    type: string
                                  secretRef:
                                    description: Holds `username` and `password`, or `identity` and `known_hosts`.
                                    properties:
                                      name:
                                        description: The Secret's name.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  url:
                                    description: What `git clone` would be given.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - url
                                type: object
                              kind:
                                description: What a Secret holds is masked wherever it lands.
                                enum:
                                - ConfigMap
                                - Secret
                                type: string
                              name:
                                description: The object's name, in the app's namespace.
                                maxLength: 4096
                                type: string
                              optional:
                                description: Passes over the object if it does not exist. One that lacks the key is still an error.
                                type: boolean
                              targetPath:
                                description: Makes the key's content one value, at this path, as `--set` would.
                                maxLength: 4096
                                type: string
                              valuesKey:
                                description: The key that holds the values. `values.yaml` unless set.
                                maxLength: 4096
                                type: string
                            type: object
                          maxItems: 128
                          type: array
                      type: object
                    http:
                      description: A file, or a tar or zip archive, on a web server.
                      properties:
                        path:
                          description: A file or folder in the archive.
                          maxLength: 4096
                          type: string
                        secretRef:
                          description: Holds `username` and `password`, or `bearerToken`.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        sha256:
                          description: The download's SHA-256, in hexadecimal.
                          maxLength: 4096
                          type: string
                        url:
                          description: An `https://` or `http://` URL.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - url
                      type: object
                    inline:
                      description: Objects written in place.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    jsonnet:
                      description: Evaluates the origin's `*.jsonnet` files.
                      properties:
                        extCode:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Expressions for `std.extVar`.
                          type: object
                        extVars:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Strings for `std.extVar`.
                          type: object
                        libs:
                          description: Folders to import from, each by its path from the source's folder. A later one is searched first.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          type: array
                        topLevelArgs:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Strings for a file that is a function.
                          type: object
                        topLevelCode:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Expressions for a file that is a function.
                          type: object
                      type: object
                    kustomize:
                      description: Renders the origin as a kustomization.
                      properties:
                        commonLabels:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Added to its own `commonLabels`, and so to selectors too.
                          type: object
                        components:
                          description: Components to add to the kustomization's own, each by its path from the source's folder.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          type: array
                        images:
                          description: Added to its own `images`, each in place of one of the same name. A field that is `*` keeps that one's value.
                          items:
                            description: Another name, tag or digest for the containers of one image.
                            properties:
                              digest:
                                description: Replaces the digest, and any tag but `newTag`.
                                maxLength: 4096
                                type: string
                              name:
                                description: The image as the source names it, with no tag.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              newName:
                                description: Replaces the name.
                                maxLength: 4096
                                type: string
                              newTag:
                                description: Replaces the tag, and any digest.
                                maxLength: 4096
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 128
                          type: array
                        namePrefix:
                          description: In place of its own `namePrefix`.
                          maxLength: 4096
                          type: string
                        nameSuffix:
                          description: In place of its own `nameSuffix`.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: In place of its own `namespace`. Unlike the App's `targetNamespace`, it also renames a Namespace.
                          maxLength: 4096
                          type: string
                        patches:
                          description: Patches to add to its own. Unlike the App's, they also know an object by a name that it had on the way, and count in the hash of a generated one.
                          items:
                            description: A strategic merge patch or a JSON patch.
                            properties:
                              patch:
                                description: The patch, as YAML or JSON text.
                                maxLength: 262144
                                minLength: 1
                                type: string
                              target:
                                description: The objects to patch. Without it, a strategic merge patch names its own.
                                properties:
                                  annotationSelector:
                                    description: The same, over annotations.
                                    maxLength: 4096
                                    type: string
                                  group:
                                    description: A regular expression for the whole API group.
                                    maxLength: 4096
                                    type: string
                                  kind:
                                    description: The same for the kind.
                                    maxLength: 4096
                                    type: string
                                  labelSelector:
                                    description: A selector such as `tier=web,stage!=dev`.
                                    maxLength: 4096
                                    type: string
                                  name:
                                    description: The same for the name.
                                    maxLength: 4096
                                    type: string
                                  namespace:
                                    description: The same for the namespace.
                                    maxLength: 4096
                                    type: string
                                  version:
                                    description: The same for the version.
                                    maxLength: 4096
                                    type: string
                                type: object
                            required:
                            - patch
                            type: object
                          maxItems: 128
                          type: array
                        replicas:
                          description: Added to its own `replicas`, each in place of one of the same name.
                          items:
                            description: How many Pods a workload has.
                            properties:
                              count:
                                description: Its `replicas`.
                                format: int32
                                minimum: 0
                                type: integer
                              name:
                                description: The workload, by any name that it has had in the kustomization.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - name
                            - count
                            type: object
                          maxItems: 128
                          type: array
                      type: object
                    oci:
                      description: An artifact in an OCI registry.
                      properties:
                        insecure:
                          description: Speaks HTTP instead of HTTPS.
                          type: boolean
                        path:
                          description: A file or folder in the artifact.
                          maxLength: 4096
                          type: string
                        ref:
                          description: A tag, a digest or a semver range of tags. Unless set, `latest`, or for a chart the highest version.
                          maxLength: 4096
                          type: string
                        secretRef:
                          description: Holds `username` and `password`, or `.dockerconfigjson`.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        url:
                          description: "`oci://HOST/REPOSITORY`, which may end in `:TAG` or `@DIGEST`."
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - url
                      type: object
                    path:
                      description: A file or folder, relative to the App's own file. Command line only.
                      maxLength: 4096
                      type: string
                    sops:
                      description: The keys to the origin's SOPS-encrypted files. Without it, `sops` looks for the user's own.
                      properties:
                        secretRef:
                          description: Holds age identities, under keys of any name.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - secretRef
                      type: object
                    template:
                      description: Gives values to the origin's `*.j2` files.
                      properties:
                        values:
                          description: Values, which override those of `valuesFiles`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFiles:
                          description: Files of values, each relative to the source's folder or else to the App's file.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          type: array
                      type: object
                    verify:
                      description: The public keys, one of which must have signed the commit, its tag or the OCI artifact.
                      properties:
                        keyFile:
                          description: A file that holds them, relative to the App's own file. Command line only.
                          maxLength: 4096
                          type: string
                        secretRef:
                          description: Holds them, under keys of any name.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: a source needs exactly one origin
                    rule: "(has(self.path) ? 1 : 0) + (has(self.inline) ? 1 : 0) + (has(self.git) ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.chart) ? 1 : 0) + (has(self.configMap) ? 1 : 0) == 1"
                  - message: a source has at most one renderer
                    rule: "(has(self.kustomize) ? 1 : 0) + (has(self.helm) ? 1 : 0) + (has(self.template) ? 1 : 0) + (has(self.jsonnet) ? 1 : 0) <= 1"
                maxItems: 128
                type: array
              suspend:
                description: Stops the controller from fetching and writing. Health is still reported.
                type: boolean
              suspension:
                description: Who set `suspend`, why, and until when it holds.
                properties:
                  by:
                    description: Who asked for it.
                    maxLength: 4096
                    type: string
                  reason:
                    description: Why.
                    maxLength: 4096
                    type: string
                  until:
                    description: When the App resumes by itself, such as `2030-01-31T08:00:00Z`.
                    format: date-time
                    maxLength: 4096
                    type: string
                type: object
              targetNamespace:
                description: Moves every namespaced object here, with the subjects and service references that point at them.
                maxLength: 4096
                type: string
              tests:
                description: Tests that a revision must pass, in order, after its last gate and before anything is pruned.
                items:
                  description: "A test that a revision must pass: a `name`, or `helmHooks`."
                  properties:
                    helmHooks:
                      description: Stands for the Pods and Jobs that are Helm test hooks.
                      type: boolean
                    name:
                      description: A Test among the manifests, or else in the app's home namespace.
                      maxLength: 4096
                      type: string
                    namespace:
                      description: Where it runs. That of the Test unless set.
                      maxLength: 4096
                      type: string
                    spec:
                      description: The test itself, written in place.
                      properties:
                        historyLimit:
                          description: How many finished TestRuns are kept. 20 unless set.
                          format: int32
                          minimum: 0
                          type: integer
                        http:
                          description: One request, and the answer that passes.
                          properties:
                            body:
                              description: The body to send.
                              maxLength: 4096
                              type: string
                            bodyContains:
                              description: Text that the first MiB of the answer must hold.
                              maxLength: 4096
                              type: string
                            headers:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Headers to send.
                              type: object
                            method:
                              description: "`GET` unless set."
                              maxLength: 4096
                              type: string
                            status:
                              description: The status that passes. Any below 400 unless set.
                              format: int32
                              minimum: 0
                              type: integer
                            url:
                              description: Where to send it.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - url
                          type: object
                        job:
                          description: A JobSpec. The test passes when the Job completes.
                          x-kubernetes-preserve-unknown-fields: true
                        metric:
                          description: A Prometheus query, and the values that pass.
                          properties:
                            count:
                              description: How many measurements are made, at most 100. 1 unless set.
                              format: int32
                              minimum: 0
                              type: integer
                            failureLimit:
                              description: How many of them may fail, or find no value. 0 unless set.
                              format: int32
                              minimum: 0
                              type: integer
                            interval:
                              description: The time between measurements. `30s` unless set.
                              maxLength: 4096
                              type: string
                            max:
                              description: The greatest value that passes.
                              format: double
                              type: number
                            min:
                              description: The least value that passes.
                              format: double
                              type: number
                            prometheus:
                              description: Whom to ask, and what.
                              properties:
                                headers:
                                  additionalProperties:
                                    maxLength: 4096
                                    type: string
                                  description: Headers to send, such as `X-Scope-OrgID`.
                                  type: object
                                query:
                                  description: PromQL that gives one number.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                                secretRef:
                                  description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                  properties:
                                    name:
                                      description: The Secret's name.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - name
                                  type: object
                                url:
                                  description: Its address, up to but without `/api/v1`.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - url
                              - query
                              type: object
                          required:
                          - prometheus
                          type: object
                        resource:
                          description: An object to create, and what judges it.
                          properties:
                            failureProbes:
                              description: It fails as soon as one of these holds.
                              items:
                                description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                properties:
                                  cel:
                                    description: An expression is true.
                                    properties:
                                      expression:
                                        description: CEL over `self` and the object's top-level keys.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      message:
                                        description: Shown while the expression is not true.
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - expression
                                    type: object
                                  conditionEqual:
                                    description: A condition has this status.
                                    properties:
                                      status:
                                        description: "`\"True\"` or `\"False\"`."
                                        enum:
                                        - "True"
                                        - "False"
                                        type: string
                                      type:
                                        description: The condition's type, such as `Ready`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - type
                                    - status
                                    type: object
                                  fieldValue:
                                    description: A field has this value.
                                    properties:
                                      fieldPath:
                                        description: A path, such as `status.phase`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      value:
                                        description: Numbers and booleans compare by their text.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - fieldPath
                                    - value
                                    type: object
                                  fieldsEqual:
                                    description: Two fields are equal.
                                    properties:
                                      fieldA:
                                        description: A path, such as `spec.replicas`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      fieldB:
                                        description: A path, such as `status.readyReplicas`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - fieldA
                                    - fieldB
                                    type: object
                                  type:
                                    description: Which member is used.
                                    enum:
                                    - ConditionEqual
                                    - FieldsEqual
                                    - FieldValue
                                    - CEL
                                    type: string
                                required:
                                - type
                                type: object
                                x-kubernetes-validations:
                                - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                  rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                  rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                  rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                - message: cel is required when type is CEL, and forbidden otherwise
                                  rule: (self.type == 'CEL') == has(self.cel)
                              maxItems: 128
                              type: array
                            object:
                              description: The whole object. Each attempt gives it a name and a namespace.
                              x-kubernetes-preserve-unknown-fields: true
                            probes:
                              description: It passes when all of these hold.
                              items:
                                description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                properties:
                                  cel:
                                    description: An expression is true.
                                    properties:
                                      expression:
                                        description: CEL over `self` and the object's top-level keys.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      message:
                                        description: Shown while the expression is not true.
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - expression
                                    type: object
                                  conditionEqual:
                                    description: A condition has this status.
                                    properties:
                                      status:
                                        description: "`\"True\"` or `\"False\"`."
                                        enum:
                                        - "True"
                                        - "False"
                                        type: string
                                      type:
                                        description: The condition's type, such as `Ready`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - type
                                    - status
                                    type: object
                                  fieldValue:
                                    description: A field has this value.
                                    properties:
                                      fieldPath:
                                        description: A path, such as `status.phase`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      value:
                                        description: Numbers and booleans compare by their text.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - fieldPath
                                    - value
                                    type: object
                                  fieldsEqual:
                                    description: Two fields are equal.
                                    properties:
                                      fieldA:
                                        description: A path, such as `spec.replicas`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      fieldB:
                                        description: A path, such as `status.readyReplicas`.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - fieldA
                                    - fieldB
                                    type: object
                                  type:
                                    description: Which member is used.
                                    enum:
                                    - ConditionEqual
                                    - FieldsEqual
                                    - FieldValue
                                    - CEL
                                    type: string
                                required:
                                - type
                                type: object
                                x-kubernetes-validations:
                                - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                  rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                  rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                  rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                - message: cel is required when type is CEL, and forbidden otherwise
                                  rule: (self.type == 'CEL') == has(self.cel)
                              maxItems: 128
                              type: array
                          required:
                          - object
                          type: object
                        retries:
                          description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                          format: int32
                          minimum: 0
                          type: integer
                        serviceAccountName:
                          description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                          maxLength: 4096
                          type: string
                        suite:
                          description: Other Tests, run in order until one fails.
                          items:
                            description: A Test of the same namespace.
                            properties:
                              name:
                                description: The Test's name.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 128
                          type: array
                        timeout:
                          description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                          maxLength: 4096
                          type: string
                      type: object
                  type: object
                maxItems: 128
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the controller has done with the App, and how its members are.
            properties:
              basis:
                description: What it was last delivered from. While that is unchanged, it is neither rendered nor planned again.
                properties:
                  digest:
                    description: Of the spec, its ConfigMaps and Secrets, what is at `paths`, its downloads, and for a chart the cluster's APIs.
                    type: string
                  paths:
                    description: For each git origin, the files and folders that were read. An empty one is the whole repository.
                    items:
                      items:
                        type: string
                      type: array
                    type: array
                  revision:
                    description: The revision that they made.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              canary:
                description: The active revision's canary, while it runs or after it has failed.
                properties:
                  approval:
                    description: "While the step waits for approval: the value of `lockage.dev/approved` that gives it."
                    type: string
                  deployments:
                    description: Each Deployment's replicas and weight in this step.
                    items:
                      description: What a step's weight comes to for one Deployment.
                      properties:
                        canary:
                          description: The canary's name.
                          type: string
                        name:
                          description: The Deployment's name.
                          type: string
                        namespace:
                          description: The namespace of both.
                          type: string
                        replicas:
                          description: The canary's replicas.
                          format: int32
                          minimum: 0
                          type: integer
                        routed:
                          description: Whether a route carries that weight. If not, it follows from the replicas.
                          type: boolean
                        stableReplicas:
                          description: The Deployment's replicas when the step began.
                          format: int32
                          minimum: 0
                          type: integer
                        weight:
                          description: The share of the traffic that the canary really gets, in percent.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                    type: array
                  message:
                    description: For people.
                    type: string
                  of:
                    description: How many steps there are.
                    format: int64
                    minimum: 0
                    type: integer
                  state:
                    description: In one word.
                    enum:
                    - Pending
                    - Running
                    - AwaitingApproval
                    - Promoting
                    - Promoted
                    - Failed
                    type: string
                  step:
                    description: The step that it has reached, from 1.
                    format: int64
                    minimum: 0
                    type: integer
                  tests:
                    description: The tests of the latest step that has run any, with their last measurements.
                    items:
                      description: How one test of a run stands.
                      properties:
                        at:
                          description: "In a rollout: the phase or the canary's step that waits for it."
                          type: string
                        attempt:
                          description: Counted from 1.
                          format: int32
                          minimum: 0
                          type: integer
                        finished:
                          description: When the verdict came.
                          type: string
                        log:
                          description: The tail of its Pod's log, where there is one.
                          type: string
                        measurements:
                          description: A metric test's, oldest first.
                          items:
                            description: One answer to a metric test's query.
                            properties:
                              attempt:
                                description: The test's attempt, counted from 1.
                                format: int32
                                minimum: 0
                                type: integer
                              max:
                                description: The greatest value that passed then.
                                format: double
                                type: number
                              message:
                                description: Why it failed.
                                type: string
                              min:
                                description: The least value that passed then.
                                format: double
                                type: number
                              passed:
                                description: Whether it is a number within the limits.
                                type: boolean
                              time:
                                description: When it was made.
                                type: string
                              value:
                                description: Absent where the server gave no number.
                                format: double
                                type: number
                            type: object
                          type: array
                        message:
                          description: Why the latest finished attempt failed.
                          type: string
                        name:
                          description: The Test's name.
                          type: string
                        phase:
                          description: One that follows a failure stays Pending.
                          enum:
                          - Pending
                          - Running
                          - Passed
                          - Failed
                          - Aborted
                          type: string
                        started:
                          description: When the latest attempt began.
                          type: string
                      type: object
                    type: array
                  weight:
                    description: The greatest share of the traffic that any of its Deployments has now, in percent.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              commit:
                description: The commit that the active revision came from.
                type: string
              commits:
                additionalProperties:
                  type: string
                description: The commit that it was last delivered from, changed or not, for each `REPOSITORY@REF` that it follows.
                type: object
              conditions:
                description: Ready, Reconciling, Stalled, Healthy, Drifted, Suspended, and those of `spec.exposeConditions`.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word in CamelCase.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What it is about, such as `Ready`.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              delivery:
                description: How far the source is delivered, whatever the members' health.
                properties:
                  message:
                    description: For people.
                    type: string
                  state:
                    description: In one word.
                    enum:
                    - Pending
                    - DependencyNotReady
                    - AwaitingApproval
                    - RollingOut
                    - Deleting
                    - Delivered
                    - Held
                    - Invalid
                    - NoServiceAccount
                    - DependencyCycle
                    - SourceFailed
                    - Failed
                    - RolledBack
                    type: string
                type: object
              drift:
                description: What it would take to bring back the members that differ from the active revision.
                properties:
                  changes:
                    description: As many of them as there is room for, deletions first.
                    items:
                      description: What a plan does to one object.
                      properties:
                        action:
                          description: "`create`, `update`, `replace`, `adopt`, `delete`, `orphan` or `hold`."
                          type: string
                        diff:
                          description: "The fields that change or are created, each as `PATH: OLD -> NEW`. Of a long text, only the part that differs."
                          items:
                            type: string
                          type: array
                        group:
                          description: Its API group, which is empty for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        message:
                          description: What else there is to know of it.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace, which is empty if it has none.
                          type: string
                      type: object
                    type: array
                  digest:
                    description: It stays the same for as long as the plan does.
                    type: string
                  total:
                    description: How many changes there are.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              health:
                description: The worst health among the members that count.
                enum:
                - Healthy
                - Suspended
                - Unknown
                - Progressing
                - Missing
                - Degraded
                type: string
              history:
                description: The latest revisions, newest first.
                items:
                  description: One revision.
                  properties:
                    commit:
                      description: The commit that it came from.
                      type: string
                    message:
                      description: Why it did not succeed.
                      type: string
                    number:
                      description: Its number.
                      format: int64
                      minimum: 0
                      type: integer
                    outcome:
                      description: How its rollout went, as in `lockage history`.
                      type: string
                    rollbackOf:
                      description: The revision whose content it brought back.
                      format: int64
                      minimum: 0
                      type: integer
                    started:
                      description: When it began.
                      type: string
                  required:
                  - number
                  - outcome
                  - started
                  type: object
                type: array
              lastHandledReconcile:
                description: The last value of the annotation `lockage.dev/reconcile` that was acted on.
                type: string
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              plan:
                description: The plan that waits for `lockage approve`.
                properties:
                  changes:
                    description: As many of them as there is room for, deletions first.
                    items:
                      description: What a plan does to one object.
                      properties:
                        action:
                          description: "`create`, `update`, `replace`, `adopt`, `delete`, `orphan` or `hold`."
                          type: string
                        diff:
                          description: "The fields that change or are created, each as `PATH: OLD -> NEW`. Of a long text, only the part that differs."
                          items:
                            type: string
                          type: array
                        group:
                          description: Its API group, which is empty for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        message:
                          description: What else there is to know of it.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace, which is empty if it has none.
                          type: string
                      type: object
                    type: array
                  digest:
                    description: It stays the same for as long as the plan does.
                    type: string
                  total:
                    description: How many changes there are.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              resources:
                description: The members' health, unhealthy first, up to 250 of them.
                items:
                  description: One member's health.
                  properties:
                    assumed:
                      description: True if it is Healthy only in that nothing shows trouble.
                      type: boolean
                    group:
                      description: Its API group, which is empty for the core group.
                      type: string
                    health:
                      description: Its health.
                      enum:
                      - Healthy
                      - Suspended
                      - Unknown
                      - Progressing
                      - Missing
                      - Degraded
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, which is empty if it has none.
                      type: string
                    reason:
                      description: The cause, as one word.
                      type: string
                  required:
                  - health
                  - reason
                  - message
                  type: object
                type: array
              revision:
                description: The active revision's number.
                format: int64
                minimum: 0
                type: integer
              rollout:
                description: The rollout in progress.
                properties:
                  number:
                    description: That phase's position, from 1.
                    format: int64
                    minimum: 0
                    type: integer
                  of:
                    description: How many phases there are.
                    format: int64
                    minimum: 0
                    type: integer
                  phase:
                    description: The phase that it has reached.
                    type: string
                  waitingFor:
                    description: The first of the members that it waits for.
                    items:
                      description: One member's health.
                      properties:
                        assumed:
                          description: True if it is Healthy only in that nothing shows trouble.
                          type: boolean
                        group:
                          description: Its API group, which is empty for the core group.
                          type: string
                        health:
                          description: Its health.
                          enum:
                          - Healthy
                          - Suspended
                          - Unknown
                          - Progressing
                          - Missing
                          - Degraded
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace, which is empty if it has none.
                          type: string
                        reason:
                          description: The cause, as one word.
                          type: string
                      required:
                      - health
                      - reason
                      - message
                      type: object
                    type: array
                type: object
              summary:
                description: How many members there are of each health. It counts all, also those that `resources` has no room for.
                properties:
                  degraded:
                    description: Those that are Degraded.
                    format: int64
                    minimum: 0
                    type: integer
                  healthy:
                    description: Those that are Healthy.
                    format: int64
                    minimum: 0
                    type: integer
                  missing:
                    description: Those that are Missing.
                    format: int64
                    minimum: 0
                    type: integer
                  progressing:
                    description: Those that are Progressing.
                    format: int64
                    minimum: 0
                    type: integer
                  suspended:
                    description: Those that are Suspended.
                    format: int64
                    minimum: 0
                    type: integer
                  total:
                    description: All members.
                    format: int64
                    minimum: 0
                    type: integer
                  unknown:
                    description: Those whose health is Unknown.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleets.lockage.dev
spec:
  group: lockage.dev
  names:
    categories:
    - lockage
    kind: Fleet
    plural: fleets
    singular: fleet
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      type: string
    - jsonPath: ".status.health"
      name: Health
      type: string
    - jsonPath: ".status.delivery.state"
      name: Delivery
      type: string
    - jsonPath: ".status.revision"
      name: Revision
      type: integer
    - jsonPath: ".status.passed"
      name: Passed
      type: integer
    - jsonPath: ".status.targets"
      name: Targets
      type: integer
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      name: Message
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An app that Lockage takes through environments and clusters, one revision at a time and in waves.
        properties:
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            description: One app, its targets, and the waves in which a revision reaches them.
            properties:
              app:
                description: An App's spec. Its strings may hold `{{ target.name }}`, `{{ target.namespace }}` and `{{ target.labels.KEY }}`.
                properties:
                  approval:
                    description: With `Manual`, the controller publishes the plan of each new revision and waits for `lockage approve`.
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  canary:
                    description: Tries the new Pods of Deployments on a share of the traffic, before the Deployments are changed.
                    properties:
                      route:
                        description: An HTTPRoute that is to carry the exact weight. Without one, traffic is split by replicas.
                        properties:
                          name:
                            description: Its name.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          namespace:
                            description: That of the member of this name, or else of the first Deployment, unless set.
                            maxLength: 4096
                            type: string
                        required:
                        - name
                        type: object
                      selector:
                        description: The Deployments that get a canary. All unless set.
                        properties:
                          groupKind:
                            description: Every object of this kind.
                            properties:
                              group:
                                description: The API group, such as `apps`. Empty for the core group.
                                maxLength: 4096
                                type: string
                              kind:
                                description: The kind, such as `Deployment`.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - kind
                            type: object
                          label:
                            description: Every object with these labels, whatever its kind.
                            properties:
                              matchExpressions:
                                description: Requirements that must all hold.
                                items:
                                  description: A requirement on one label.
                                  properties:
                                    key:
                                      description: The label's key.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    operator:
                                      description: How the label relates to `values`.
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      type: string
                                    values:
                                      description: Required for `In` and `NotIn`, forbidden otherwise.
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 128
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                maxItems: 128
                                type: array
                              matchLabels:
                                additionalProperties:
                                  maxLength: 4096
                                  type: string
                                description: Labels that must all be present with these values.
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give exactly one of matchLabels and matchExpressions
                              rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                          name:
                            description: Narrows the selection to objects of this name.
                            maxLength: 4096
                            type: string
                          namespace:
                            description: Narrows the selection to objects in this namespace.
                            maxLength: 4096
                            type: string
                          type:
                            description: What to select by.
                            enum:
                            - GroupKind
                            - Label
                            type: string
                        required:
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: groupKind is required when type is GroupKind, and forbidden otherwise
                          rule: (self.type == 'GroupKind') == has(self.groupKind)
                        - message: label is required when type is Label, and forbidden otherwise
                          rule: (self.type == 'Label') == has(self.label)
                      steps:
                        description: Taken in order. The real objects are written after the last.
                        items:
                          description: A share of the traffic, and then its time, its tests and its approval, in that order.
                          properties:
                            approval:
                              description: With `Manual`, the step ends only when someone approves it.
                              enum:
                              - Automatic
                              - Manual
                              type: string
                            for:
                              description: How long the canary must serve without a break before its tests begin, such as `5m`.
                              maxLength: 4096
                              type: string
                            tests:
                              description: Tests that it must pass. They may use `{{ canary.name }}` and `{{ canary.namespace }}`.
                              items:
                                description: "A test that a revision must pass: a `name`, or `helmHooks`."
                                properties:
                                  helmHooks:
                                    description: Stands for the Pods and Jobs that are Helm test hooks.
                                    type: boolean
                                  name:
                                    description: A Test among the manifests, or else in the app's home namespace.
                                    maxLength: 4096
                                    type: string
                                  namespace:
                                    description: Where it runs. That of the Test unless set.
                                    maxLength: 4096
                                    type: string
                                  spec:
                                    description: The test itself, written in place.
                                    properties:
                                      historyLimit:
                                        description: How many finished TestRuns are kept. 20 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      http:
                                        description: One request, and the answer that passes.
                                        properties:
                                          body:
                                            description: The body to send.
                                            maxLength: 4096
                                            type: string
                                          bodyContains:
                                            description: Text that the first MiB of the answer must hold.
                                            maxLength: 4096
                                            type: string
                                          headers:
                                            additionalProperties:
                                              maxLength: 4096
                                              type: string
                                            description: Headers to send.
                                            type: object
                                          method:
                                            description: "`GET` unless set."
                                            maxLength: 4096
                                            type: string
                                          status:
                                            description: The status that passes. Any below 400 unless set.
                                            format: int32
                                            minimum: 0
                                            type: integer
                                          url:
                                            description: Where to send it.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - url
                                        type: object
                                      job:
                                        description: A JobSpec. The test passes when the Job completes.
                                        x-kubernetes-preserve-unknown-fields: true
                                      metric:
                                        description: A Prometheus query, and the values that pass.
                                        properties:
                                          count:
                                            description: How many measurements are made, at most 100. 1 unless set.
                                            format: int32
                                            minimum: 0
                                            type: integer
                                          failureLimit:
                                            description: How many of them may fail, or find no value. 0 unless set.
                                            format: int32
                                            minimum: 0
                                            type: integer
                                          interval:
                                            description: The time between measurements. `30s` unless set.
                                            maxLength: 4096
                                            type: string
                                          max:
                                            description: The greatest value that passes.
                                            format: double
                                            type: number
                                          min:
                                            description: The least value that passes.
                                            format: double
                                            type: number
                                          prometheus:
                                            description: Whom to ask, and what.
                                            properties:
                                              headers:
                                                additionalProperties:
                                                  maxLength: 4096
                                                  type: string
                                                description: Headers to send, such as `X-Scope-OrgID`.
                                                type: object
                                              query:
                                                description: PromQL that gives one number.
                                                maxLength: 4096
                                                minLength: 1
                                                type: string
                                              secretRef:
                                                description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                                properties:
                                                  name:
                                                    description: The Secret's name.
                                                    maxLength: 4096
                                                    minLength: 1
                                                    type: string
                                                required:
                                                - name
                                                type: object
                                              url:
                                                description: Its address, up to but without `/api/v1`.
                                                maxLength: 4096
                                                minLength: 1
                                                type: string
                                            required:
                                            - url
                                            - query
                                            type: object
                                        required:
                                        - prometheus
                                        type: object
                                      resource:
                                        description: An object to create, and what judges it.
                                        properties:
                                          failureProbes:
                                            description: It fails as soon as one of these holds.
                                            items:
                                              description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                              properties:
                                                cel:
                                                  description: An expression is true.
                                                  properties:
                                                    expression:
                                                      description: CEL over `self` and the object's top-level keys.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                    message:
                                                      description: Shown while the expression is not true.
                                                      maxLength: 4096
                                                      type: string
                                                  required:
                                                  - expression
                                                  type: object
                                                conditionEqual:
                                                  description: A condition has this status.
                                                  properties:
                                                    status:
                                                      description: "`\"True\"` or `\"False\"`."
                                                      enum:
                                                      - "True"
                                                      - "False"
                                                      type: string
                                                    type:
                                                      description: The condition's type, such as `Ready`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                  required:
                                                  - type
                                                  - status
                                                  type: object
                                                fieldValue:
                                                  description: A field has this value.
                                                  properties:
                                                    fieldPath:
                                                      description: A path, such as `status.phase`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                    value:
                                                      description: Numbers and booleans compare by their text.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  - value
                                                  type: object
                                                fieldsEqual:
                                                  description: Two fields are equal.
                                                  properties:
                                                    fieldA:
                                                      description: A path, such as `spec.replicas`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                    fieldB:
                                                      description: A path, such as `status.readyReplicas`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                  required:
                                                  - fieldA
                                                  - fieldB
                                                  type: object
                                                type:
                                                  description: Which member is used.
                                                  enum:
                                                  - ConditionEqual
                                                  - FieldsEqual
                                                  - FieldValue
                                                  - CEL
                                                  type: string
                                              required:
                                              - type
                                              type: object
                                              x-kubernetes-validations:
                                              - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                                rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                              - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                                rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                              - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                                rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                              - message: cel is required when type is CEL, and forbidden otherwise
                                                rule: (self.type == 'CEL') == has(self.cel)
                                            maxItems: 128
                                            type: array
                                          object:
                                            description: The whole object. Each attempt gives it a name and a namespace.
                                            x-kubernetes-preserve-unknown-fields: true
                                          probes:
                                            description: It passes when all of these hold.
                                            items:
                                              description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                              properties:
                                                cel:
                                                  description: An expression is true.
                                                  properties:
                                                    expression:
                                                      description: CEL over `self` and the object's top-level keys.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                    message:
                                                      description: Shown while the expression is not true.
                                                      maxLength: 4096
                                                      type: string
                                                  required:
                                                  - expression
                                                  type: object
                                                conditionEqual:
                                                  description: A condition has this status.
                                                  properties:
                                                    status:
                                                      description: "`\"True\"` or `\"False\"`."
                                                      enum:
                                                      - "True"
                                                      - "False"
                                                      type: string
                                                    type:
                                                      description: The condition's type, such as `Ready`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                  required:
                                                  - type
                                                  - status
                                                  type: object
                                                fieldValue:
                                                  description: A field has this value.
                                                  properties:
                                                    fieldPath:
                                                      description: A path, such as `status.phase`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                    value:
                                                      description: Numbers and booleans compare by their text.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  - value
                                                  type: object
                                                fieldsEqual:
                                                  description: Two fields are equal.
                                                  properties:
                                                    fieldA:
                                                      description: A path, such as `spec.replicas`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                    fieldB:
                                                      description: A path, such as `status.readyReplicas`.
                                                      maxLength: 4096
                                                      minLength: 1
                                                      type: string
                                                  required:
                                                  - fieldA
                                                  - fieldB
                                                  type: object
                                                type:
                                                  description: Which member is used.
                                                  enum:
                                                  - ConditionEqual
                                                  - FieldsEqual
                                                  - FieldValue
                                                  - CEL
                                                  type: string
                                              required:
                                              - type
                                              type: object
                                              x-kubernetes-validations:
                                              - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                                rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                              - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                                rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                              - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                                rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                              - message: cel is required when type is CEL, and forbidden otherwise
                                                rule: (self.type == 'CEL') == has(self.cel)
                                            maxItems: 128
                                            type: array
                                        required:
                                        - object
                                        type: object
                                      retries:
                                        description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      serviceAccountName:
                                        description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                                        maxLength: 4096
                                        type: string
                                      suite:
                                        description: Other Tests, run in order until one fails.
                                        items:
                                          description: A Test of the same namespace.
                                          properties:
                                            name:
                                              description: The Test's name.
                                              maxLength: 4096
                                              minLength: 1
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        maxItems: 128
                                        type: array
                                      timeout:
                                        description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                                        maxLength: 4096
                                        type: string
                                    type: object
                                type: object
                              maxItems: 16
                              type: array
                            weight:
                              description: The canary's share of the traffic, in percent.
                              format: int32
                              maximum: 100
                              minimum: 0
                              type: integer
                          required:
                          - weight
                          type: object
                        maxItems: 20
                        minItems: 1
                        type: array
                    required:
                    - steps
                    type: object
                  cluster:
                    description: Delivers the app to another cluster or namespace. What its sources and tests name is still read in the App's own namespace.
                    properties:
                      name:
                        description: The app's name there. The App's own unless set.
                        maxLength: 63
                        type: string
                      namespace:
                        description: The app's namespace there, which holds its record. It has the name of the App's own unless set.
                        maxLength: 63
                        type: string
                      secretRef:
                        description: The Secret, of the App's namespace, that holds its kubeconfig. That may run no plugin and name no file. Without it, the app is in the App's own cluster, and is delivered as the App's account.
                        properties:
                          key:
                            description: The key that holds it. Unless set, the first of `value`, `value.yaml`, `kubeconfig` and `config`, or the only one.
                            maxLength: 4096
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 4096
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  collisionProtection:
                    description: What to do about an object that exists and is not the app's. `Prevent` unless set.
                    enum:
                    - Prevent
                    - IfNoController
                    - None
                    type: string
                  commitStatus:
                    description: The forge that is told how the delivery of each commit goes.
                    properties:
                      provider:
                        description: The kind of forge.
                        enum:
                        - github
                        - gitlab
                        - gitea
                        type: string
                      secretRef:
                        description: Holds `token`, `bearerToken` or `password`.
                        properties:
                          name:
                            description: The Secret's name.
                            maxLength: 4096
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: The forge's own address, such as `https://example.com/gitea`. The server of the git source unless set.
                        maxLength: 4096
                        type: string
                    required:
                    - provider
                    - secretRef
                    type: object
                  createNamespace:
                    description: Creates the App's own namespace, and the target or default one, if they are missing. The app does not own them.
                    type: boolean
                  defaultNamespace:
                    description: The namespace of objects that name none, and that of a chart's release. The App's own unless set. Unlike `targetNamespace`, it moves nothing.
                    maxLength: 4096
                    type: string
                  degradedGraceSeconds:
                    description: How long a member may stay Degraded before the rollout fails. 180 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                  deletionPolicy:
                    description: What deleting the App does. `Delete`, unless set, deletes its members; `Orphan` lets them go; `Keep` leaves them and the record to the command line.
                    enum:
                    - Delete
                    - Orphan
                    - Keep
                    type: string
                  dependsOn:
                    description: Apps that must be Ready before this one is delivered, and have its commit if they follow the same branch.
                    items:
                      description: Another App.
                      properties:
                        name:
                          description: The App's name.
                          maxLength: 63
                          minLength: 1
                          type: string
                        namespace:
                          description: Its namespace, if that is another. The dependant's account must be allowed to get it there.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 128
                    type: array
                  driftPolicy:
                    description: "What the controller does about a member that someone changed or deleted: `Repair`, unless set, or `Report`."
                    enum:
                    - Repair
                    - Report
                    type: string
                  exposeConditions:
                    description: Members' health or conditions, to be shown as conditions of the App.
                    items:
                      description: Shows the selected members' health, or one of their conditions, as a condition of the App.
                      properties:
                        condition:
                          description: The type of the members' condition to show. Their health unless set.
                          maxLength: 4096
                          type: string
                        selector:
                          description: The members, of which all must be well for it to be True.
                          properties:
                            groupKind:
                              description: Every object of this kind.
                              properties:
                                group:
                                  description: The API group, such as `apps`. Empty for the core group.
                                  maxLength: 4096
                                  type: string
                                kind:
                                  description: The kind, such as `Deployment`.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - kind
                              type: object
                            label:
                              description: Every object with these labels, whatever its kind.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    description: A requirement on one label.
                                    properties:
                                      key:
                                        description: The label's key.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      operator:
                                        description: How the label relates to `values`.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: Required for `In` and `NotIn`, forbidden otherwise.
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 128
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  maxItems: 128
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 4096
                                    type: string
                                  description: Labels that must all be present with these values.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: give exactly one of matchLabels and matchExpressions
                                rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                            name:
                              description: Narrows the selection to objects of this name.
                              maxLength: 4096
                              type: string
                            namespace:
                              description: Narrows the selection to objects in this namespace.
                              maxLength: 4096
                              type: string
                            type:
                              description: What to select by.
                              enum:
                              - GroupKind
                              - Label
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: groupKind is required when type is GroupKind, and forbidden otherwise
                            rule: (self.type == 'GroupKind') == has(self.groupKind)
                          - message: label is required when type is Label, and forbidden otherwise
                            rule: (self.type == 'Label') == has(self.label)
                        type:
                          description: The type of the App's condition, such as `DatabaseReady`.
                          maxLength: 63
                          minLength: 1
                          type: string
                      required:
                      - type
                      - selector
                      type: object
                      x-kubernetes-validations:
                      - message: Ready, Reconciling, Stalled, Healthy, Drifted, Suspended are the controller's own conditions
                        rule: "!(self.type in [\"Ready\",\"Reconciling\",\"Stalled\",\"Healthy\",\"Drifted\",\"Suspended\"])"
                    maxItems: 128
                    type: array
                  fleet:
                    description: Set by the Fleet that has made this App, and by nobody else.
                    properties:
                      content:
                        description: A digest of all that the App is given. It is empty for a target that joined with an earlier revision.
                        maxLength: 4096
                        type: string
                      pins:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: What each branch, tag, version range, URL, ConfigMap and Secret stood for. The App delivers nothing else.
                        type: object
                      revision:
                        description: The Fleet's revision.
                        format: int64
                        minimum: 0
                        type: integer
                      rollBackTo:
                        description: The App's own revision to bring back, in place of what its sources give.
                        format: int64
                        minimum: 0
                        type: integer
                    type: object
                  healthRules:
                    description: When objects of a kind are healthy. The first rule for a kind decides, ahead of all that is built in.
                    items:
                      description: Says when objects of a kind are healthy. The expressions are CEL over `self` and the object's top-level keys. They are tried in the order `suspended`, `held`, `inProgress`, `failed`, `current`; if none is true, it is Progressing.
                      properties:
                        apiVersion:
                          description: In place of `group`, as Flux writes it. The rule holds for every version.
                          maxLength: 4096
                          type: string
                        current:
                          description: True when it is Healthy.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        failed:
                          description: True when it is Degraded.
                          maxLength: 4096
                          type: string
                        group:
                          description: The API group; `*.example.com` means every group under that domain. The core group if left out.
                          maxLength: 4096
                          type: string
                        held:
                          description: "True when it has stopped to wait for someone: Suspended, and a rollout waits."
                          maxLength: 4096
                          type: string
                        inProgress:
                          description: True when it is Progressing.
                          maxLength: 4096
                          type: string
                        kind:
                          description: The kind. With neither this nor `kinds`, the rule holds for the whole group.
                          maxLength: 4096
                          type: string
                        kinds:
                          description: In place of `kind`, for several.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          type: array
                        message:
                          description: CEL that makes the verdict's message from the object, or plain text to show while it is not Healthy.
                          maxLength: 4096
                          type: string
                        suspended:
                          description: "True when the manifest asks for a pause: Suspended, and a rollout goes on."
                          maxLength: 4096
                          type: string
                      required:
                      - current
                      type: object
                    maxItems: 128
                    type: array
                  ignoreFields:
                    description: Fields that are written on create and left alone afterwards.
                    items:
                      description: Fields that something else manages once the object exists.
                      properties:
                        paths:
                          description: Field paths, such as `spec.replicas`.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          minItems: 1
                          type: array
                        selector:
                          description: The objects that this is about.
                          properties:
                            groupKind:
                              description: Every object of this kind.
                              properties:
                                group:
                                  description: The API group, such as `apps`. Empty for the core group.
                                  maxLength: 4096
                                  type: string
                                kind:
                                  description: The kind, such as `Deployment`.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - kind
                              type: object
                            label:
                              description: Every object with these labels, whatever its kind.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    description: A requirement on one label.
                                    properties:
                                      key:
                                        description: The label's key.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      operator:
                                        description: How the label relates to `values`.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: Required for `In` and `NotIn`, forbidden otherwise.
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 128
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  maxItems: 128
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 4096
                                    type: string
                                  description: Labels that must all be present with these values.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: give exactly one of matchLabels and matchExpressions
                                rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                            name:
                              description: Narrows the selection to objects of this name.
                              maxLength: 4096
                              type: string
                            namespace:
                              description: Narrows the selection to objects in this namespace.
                              maxLength: 4096
                              type: string
                            type:
                              description: What to select by.
                              enum:
                              - GroupKind
                              - Label
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: groupKind is required when type is GroupKind, and forbidden otherwise
                            rule: (self.type == 'GroupKind') == has(self.groupKind)
                          - message: label is required when type is Label, and forbidden otherwise
                            rule: (self.type == 'Label') == has(self.label)
                      required:
                      - selector
                      - paths
                      type: object
                    maxItems: 128
                    type: array
                  images:
                    description: Changes to containers' images, made after the patches.
                    items:
                      description: Another name, tag or digest for the containers of one image.
                      properties:
                        digest:
                          description: Replaces the digest, and any tag but `newTag`.
                          maxLength: 4096
                          type: string
                        name:
                          description: The image as the source names it, with no tag.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        newName:
                          description: Replaces the name.
                          maxLength: 4096
                          type: string
                        newTag:
                          description: Replaces the tag, and any digest.
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 128
                    type: array
                  interval:
                    description: How often the controller reads the sources again, such as `90s` or `1h`. `5m` unless set.
                    maxLength: 16
                    pattern: "^([0-9]+(h|m|s))+$"
                    type: string
                  objectSettings:
                    description: The `lockage.dev/` annotations, by selector, for objects whose YAML cannot be edited.
                    items:
                      description: Stands in for annotations on the selected objects. An object's own annotation wins, then the first entry.
                      properties:
                        collisionProtection:
                          description: As `lockage.dev/collision-protection`.
                          enum:
                          - Prevent
                          - IfNoController
                          - None
                          type: string
                        movedFrom:
                          description: "As `lockage.dev/moved-from`: `NAMESPACE/APP`."
                          maxLength: 4096
                          type: string
                        phase:
                          description: As `lockage.dev/phase`.
                          maxLength: 4096
                          type: string
                        prune:
                          description: As `lockage.dev/prune`.
                          enum:
                          - enabled
                          - disabled
                          type: string
                        replace:
                          description: As `lockage.dev/replace`.
                          enum:
                          - never
                          - when-immutable
                          type: string
                        selector:
                          description: The objects that this is about.
                          properties:
                            groupKind:
                              description: Every object of this kind.
                              properties:
                                group:
                                  description: The API group, such as `apps`. Empty for the core group.
                                  maxLength: 4096
                                  type: string
                                kind:
                                  description: The kind, such as `Deployment`.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - kind
                              type: object
                            label:
                              description: Every object with these labels, whatever its kind.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    description: A requirement on one label.
                                    properties:
                                      key:
                                        description: The label's key.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      operator:
                                        description: How the label relates to `values`.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: Required for `In` and `NotIn`, forbidden otherwise.
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 128
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  maxItems: 128
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 4096
                                    type: string
                                  description: Labels that must all be present with these values.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: give exactly one of matchLabels and matchExpressions
                                rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                            name:
                              description: Narrows the selection to objects of this name.
                              maxLength: 4096
                              type: string
                            namespace:
                              description: Narrows the selection to objects in this namespace.
                              maxLength: 4096
                              type: string
                            type:
                              description: What to select by.
                              enum:
                              - GroupKind
                              - Label
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: groupKind is required when type is GroupKind, and forbidden otherwise
                            rule: (self.type == 'GroupKind') == has(self.groupKind)
                          - message: label is required when type is Label, and forbidden otherwise
                            rule: (self.type == 'Label') == has(self.label)
                        wait:
                          description: As `lockage.dev/wait`.
                          enum:
                          - enabled
                          - disabled
                          type: string
                      required:
                      - selector
                      type: object
                    maxItems: 128
                    type: array
                  patches:
                    description: Changes to the objects of every source, in order.
                    items:
                      description: A strategic merge patch or a JSON patch.
                      properties:
                        patch:
                          description: The patch, as YAML or JSON text.
                          maxLength: 262144
                          minLength: 1
                          type: string
                        target:
                          description: The objects to patch. Without it, a strategic merge patch names its own.
                          properties:
                            annotationSelector:
                              description: The same, over annotations.
                              maxLength: 4096
                              type: string
                            group:
                              description: A regular expression for the whole API group.
                              maxLength: 4096
                              type: string
                            kind:
                              description: The same for the kind.
                              maxLength: 4096
                              type: string
                            labelSelector:
                              description: A selector such as `tier=web,stage!=dev`.
                              maxLength: 4096
                              type: string
                            name:
                              description: The same for the name.
                              maxLength: 4096
                              type: string
                            namespace:
                              description: The same for the namespace.
                              maxLength: 4096
                              type: string
                            version:
                              description: The same for the version.
                              maxLength: 4096
                              type: string
                          type: object
                      required:
                      - patch
                      type: object
                    maxItems: 128
                    type: array
                  phases:
                    description: Groups of objects, rolled out one after another. Each must be healthy before the next is written.
                    items:
                      description: A group of objects that is rolled out, and must be healthy, before the next.
                      properties:
                        collisionProtection:
                          description: Overrides the app's setting for this phase's objects.
                          enum:
                          - Prevent
                          - IfNoController
                          - None
                          type: string
                        name:
                          description: Unique in the app. List a phase called `default` to place the objects that are in no other.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        objects:
                          description: Objects written in place.
                          items:
                            description: An object written in its phase.
                            properties:
                              collisionProtection:
                                description: Overrides the phase's setting for this object.
                                enum:
                                - Prevent
                                - IfNoController
                                - None
                                type: string
                              object:
                                description: The whole object.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - object
                            type: object
                          type: array
                        select:
                          description: Takes the objects that any of these selects. The first phase to select an object gets it.
                          items:
                            description: Picks objects. The member that `type` names is required, and the other is forbidden.
                            properties:
                              groupKind:
                                description: Every object of this kind.
                                properties:
                                  group:
                                    description: The API group, such as `apps`. Empty for the core group.
                                    maxLength: 4096
                                    type: string
                                  kind:
                                    description: The kind, such as `Deployment`.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - kind
                                type: object
                              label:
                                description: Every object with these labels, whatever its kind.
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      description: A requirement on one label.
                                      properties:
                                        key:
                                          description: The label's key.
                                          maxLength: 4096
                                          minLength: 1
                                          type: string
                                        operator:
                                          description: How the label relates to `values`.
                                          enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                          type: string
                                        values:
                                          description: Required for `In` and `NotIn`, forbidden otherwise.
                                          items:
                                            maxLength: 4096
                                            type: string
                                          maxItems: 128
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    maxItems: 128
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      maxLength: 4096
                                      type: string
                                    description: Labels that must all be present with these values.
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of matchLabels and matchExpressions
                                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                              name:
                                description: Narrows the selection to objects of this name.
                                maxLength: 4096
                                type: string
                              namespace:
                                description: Narrows the selection to objects in this namespace.
                                maxLength: 4096
                                type: string
                              type:
                                description: What to select by.
                                enum:
                                - GroupKind
                                - Label
                                type: string
                            required:
                            - type
                            type: object
                            x-kubernetes-validations:
                            - message: groupKind is required when type is GroupKind, and forbidden otherwise
                              rule: (self.type == 'GroupKind') == has(self.groupKind)
                            - message: label is required when type is Label, and forbidden otherwise
                              rule: (self.type == 'Label') == has(self.label)
                          maxItems: 128
                          type: array
                        tests:
                          description: Tests that must pass, in order, once the phase is healthy and before the next is written.
                          items:
                            description: "A test that a revision must pass: a `name`, or `helmHooks`."
                            properties:
                              helmHooks:
                                description: Stands for the Pods and Jobs that are Helm test hooks.
                                type: boolean
                              name:
                                description: A Test among the manifests, or else in the app's home namespace.
                                maxLength: 4096
                                type: string
                              namespace:
                                description: Where it runs. That of the Test unless set.
                                maxLength: 4096
                                type: string
                              spec:
                                description: The test itself, written in place.
                                properties:
                                  historyLimit:
                                    description: How many finished TestRuns are kept. 20 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  http:
                                    description: One request, and the answer that passes.
                                    properties:
                                      body:
                                        description: The body to send.
                                        maxLength: 4096
                                        type: string
                                      bodyContains:
                                        description: Text that the first MiB of the answer must hold.
                                        maxLength: 4096
                                        type: string
                                      headers:
                                        additionalProperties:
                                          maxLength: 4096
                                          type: string
                                        description: Headers to send.
                                        type: object
                                      method:
                                        description: "`GET` unless set."
                                        maxLength: 4096
                                        type: string
                                      status:
                                        description: The status that passes. Any below 400 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      url:
                                        description: Where to send it.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - url
                                    type: object
                                  job:
                                    description: A JobSpec. The test passes when the Job completes.
                                    x-kubernetes-preserve-unknown-fields: true
                                  metric:
                                    description: A Prometheus query, and the values that pass.
                                    properties:
                                      count:
                                        description: How many measurements are made, at most 100. 1 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      failureLimit:
                                        description: How many of them may fail, or find no value. 0 unless set.
                                        format: int32
                                        minimum: 0
                                        type: integer
                                      interval:
                                        description: The time between measurements. `30s` unless set.
                                        maxLength: 4096
                                        type: string
                                      max:
                                        description: The greatest value that passes.
                                        format: double
                                        type: number
                                      min:
                                        description: The least value that passes.
                                        format: double
                                        type: number
                                      prometheus:
                                        description: Whom to ask, and what.
                                        properties:
                                          headers:
                                            additionalProperties:
                                              maxLength: 4096
                                              type: string
                                            description: Headers to send, such as `X-Scope-OrgID`.
                                            type: object
                                          query:
                                            description: PromQL that gives one number.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          secretRef:
                                            description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                            properties:
                                              name:
                                                description: The Secret's name.
                                                maxLength: 4096
                                                minLength: 1
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          url:
                                            description: Its address, up to but without `/api/v1`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - url
                                        - query
                                        type: object
                                    required:
                                    - prometheus
                                    type: object
                                  resource:
                                    description: An object to create, and what judges it.
                                    properties:
                                      failureProbes:
                                        description: It fails as soon as one of these holds.
                                        items:
                                          description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                          properties:
                                            cel:
                                              description: An expression is true.
                                              properties:
                                                expression:
                                                  description: CEL over `self` and the object's top-level keys.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                message:
                                                  description: Shown while the expression is not true.
                                                  maxLength: 4096
                                                  type: string
                                              required:
                                              - expression
                                              type: object
                                            conditionEqual:
                                              description: A condition has this status.
                                              properties:
                                                status:
                                                  description: "`\"True\"` or `\"False\"`."
                                                  enum:
                                                  - "True"
                                                  - "False"
                                                  type: string
                                                type:
                                                  description: The condition's type, such as `Ready`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - type
                                              - status
                                              type: object
                                            fieldValue:
                                              description: A field has this value.
                                              properties:
                                                fieldPath:
                                                  description: A path, such as `status.phase`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                value:
                                                  description: Numbers and booleans compare by their text.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              - value
                                              type: object
                                            fieldsEqual:
                                              description: Two fields are equal.
                                              properties:
                                                fieldA:
                                                  description: A path, such as `spec.replicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                fieldB:
                                                  description: A path, such as `status.readyReplicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldA
                                              - fieldB
                                              type: object
                                            type:
                                              description: Which member is used.
                                              enum:
                                              - ConditionEqual
                                              - FieldsEqual
                                              - FieldValue
                                              - CEL
                                              type: string
                                          required:
                                          - type
                                          type: object
                                          x-kubernetes-validations:
                                          - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                            rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                          - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                            rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                          - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                            rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                          - message: cel is required when type is CEL, and forbidden otherwise
                                            rule: (self.type == 'CEL') == has(self.cel)
                                        maxItems: 128
                                        type: array
                                      object:
                                        description: The whole object. Each attempt gives it a name and a namespace.
                                        x-kubernetes-preserve-unknown-fields: true
                                      probes:
                                        description: It passes when all of these hold.
                                        items:
                                          description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                          properties:
                                            cel:
                                              description: An expression is true.
                                              properties:
                                                expression:
                                                  description: CEL over `self` and the object's top-level keys.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                message:
                                                  description: Shown while the expression is not true.
                                                  maxLength: 4096
                                                  type: string
                                              required:
                                              - expression
                                              type: object
                                            conditionEqual:
                                              description: A condition has this status.
                                              properties:
                                                status:
                                                  description: "`\"True\"` or `\"False\"`."
                                                  enum:
                                                  - "True"
                                                  - "False"
                                                  type: string
                                                type:
                                                  description: The condition's type, such as `Ready`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - type
                                              - status
                                              type: object
                                            fieldValue:
                                              description: A field has this value.
                                              properties:
                                                fieldPath:
                                                  description: A path, such as `status.phase`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                value:
                                                  description: Numbers and booleans compare by their text.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              - value
                                              type: object
                                            fieldsEqual:
                                              description: Two fields are equal.
                                              properties:
                                                fieldA:
                                                  description: A path, such as `spec.replicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                                fieldB:
                                                  description: A path, such as `status.readyReplicas`.
                                                  maxLength: 4096
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldA
                                              - fieldB
                                              type: object
                                            type:
                                              description: Which member is used.
                                              enum:
                                              - ConditionEqual
                                              - FieldsEqual
                                              - FieldValue
                                              - CEL
                                              type: string
                                          required:
                                          - type
                                          type: object
                                          x-kubernetes-validations:
                                          - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                            rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                          - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                            rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                          - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                            rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                          - message: cel is required when type is CEL, and forbidden otherwise
                                            rule: (self.type == 'CEL') == has(self.cel)
                                        maxItems: 128
                                        type: array
                                    required:
                                    - object
                                    type: object
                                  retries:
                                    description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  serviceAccountName:
                                    description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                                    maxLength: 4096
                                    type: string
                                  suite:
                                    description: Other Tests, run in order until one fails.
                                    items:
                                      description: A Test of the same namespace.
                                      properties:
                                        name:
                                          description: The Test's name.
                                          maxLength: 4096
                                          minLength: 1
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    maxItems: 128
                                    type: array
                                  timeout:
                                    description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                                    maxLength: 4096
                                    type: string
                                type: object
                            type: object
                          maxItems: 16
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 128
                    type: array
                  postBuild:
                    description: Variables to put into the objects of every source, as Flux does.
                    properties:
                      substitute:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: Variables, which override those of `substituteFrom`.
                        type: object
                      substituteFrom:
                        description: Objects whose keys are variables. A later one overrides an earlier.
                        items:
                          description: A ConfigMap or a Secret in the app's namespace.
                          properties:
                            kind:
                              description: What a Secret holds is masked wherever it lands.
                              enum:
                              - ConfigMap
                              - Secret
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            optional:
                              description: Passes over it if it does not exist.
                              type: boolean
                          required:
                          - kind
                          - name
                          type: object
                        maxItems: 128
                        type: array
                    type: object
                  progressDeadlineMinutes:
                    description: How long a revision may take from its start before it fails.
                    format: int32
                    minimum: 1
                    type: integer
                  progressionProbes:
                    description: What must be true of objects, beyond their health, before the rollout moves on.
                    items:
                      description: Assertions that the selected objects must pass, on top of being healthy.
                      properties:
                        assertions:
                          description: One or more, which must all hold.
                          items:
                            description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                            properties:
                              cel:
                                description: An expression is true.
                                properties:
                                  expression:
                                    description: CEL over `self` and the object's top-level keys.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  message:
                                    description: Shown while the expression is not true.
                                    maxLength: 4096
                                    type: string
                                required:
                                - expression
                                type: object
                              conditionEqual:
                                description: A condition has this status.
                                properties:
                                  status:
                                    description: "`\"True\"` or `\"False\"`."
                                    enum:
                                    - "True"
                                    - "False"
                                    type: string
                                  type:
                                    description: The condition's type, such as `Ready`.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - type
                                - status
                                type: object
                              fieldValue:
                                description: A field has this value.
                                properties:
                                  fieldPath:
                                    description: A path, such as `status.phase`.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  value:
                                    description: Numbers and booleans compare by their text.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - fieldPath
                                - value
                                type: object
                              fieldsEqual:
                                description: Two fields are equal.
                                properties:
                                  fieldA:
                                    description: A path, such as `spec.replicas`.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  fieldB:
                                    description: A path, such as `status.readyReplicas`.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - fieldA
                                - fieldB
                                type: object
                              type:
                                description: Which member is used.
                                enum:
                                - ConditionEqual
                                - FieldsEqual
                                - FieldValue
                                - CEL
                                type: string
                            required:
                            - type
                            type: object
                            x-kubernetes-validations:
                            - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                              rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                            - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                              rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                            - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                              rule: (self.type == 'FieldValue') == has(self.fieldValue)
                            - message: cel is required when type is CEL, and forbidden otherwise
                              rule: (self.type == 'CEL') == has(self.cel)
                          maxItems: 128
                          minItems: 1
                          type: array
                        selector:
                          description: The objects that this is about, in every phase.
                          properties:
                            groupKind:
                              description: Every object of this kind.
                              properties:
                                group:
                                  description: The API group, such as `apps`. Empty for the core group.
                                  maxLength: 4096
                                  type: string
                                kind:
                                  description: The kind, such as `Deployment`.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - kind
                              type: object
                            label:
                              description: Every object with these labels, whatever its kind.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    description: A requirement on one label.
                                    properties:
                                      key:
                                        description: The label's key.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                      operator:
                                        description: How the label relates to `values`.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: Required for `In` and `NotIn`, forbidden otherwise.
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 128
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  maxItems: 128
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 4096
                                    type: string
                                  description: Labels that must all be present with these values.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: give exactly one of matchLabels and matchExpressions
                                rule: (has(self.matchLabels) && size(self.matchLabels) > 0) != (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                            name:
                              description: Narrows the selection to objects of this name.
                              maxLength: 4096
                              type: string
                            namespace:
                              description: Narrows the selection to objects in this namespace.
                              maxLength: 4096
                              type: string
                            type:
                              description: What to select by.
                              enum:
                              - GroupKind
                              - Label
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: groupKind is required when type is GroupKind, and forbidden otherwise
                            rule: (self.type == 'GroupKind') == has(self.groupKind)
                          - message: label is required when type is Label, and forbidden otherwise
                            rule: (self.type == 'Label') == has(self.label)
                      required:
                      - selector
                      - assertions
                      type: object
                    maxItems: 128
                    type: array
                  prune:
                    description: How objects that left the source are deleted.
                    properties:
                      enabled:
                        description: When false, objects that left the source are let go instead of deleted.
                        type: boolean
                      max:
                        description: "The most that one run may delete: a count, or a share of the app such as `50%`."
                        x-kubernetes-int-or-string: true
                    type: object
                  restartOnConfigChange:
                    description: Rolls a workload's Pods when the data changes of a member ConfigMap or Secret that they use.
                    type: boolean
                  rollbackOnFailure:
                    description: Returns to the last good revision when a new one fails.
                    type: boolean
                  serviceAccountName:
                    description: The ServiceAccount, of the App's namespace, that the controller acts as.
                    maxLength: 4096
                    type: string
                  sources:
                    description: Where the app's objects come from.
                    items:
                      description: One origin of objects, and at most one renderer.
                      properties:
                        chart:
                          description: A chart in a Helm repository. It is always rendered by Helm.
                          properties:
                            name:
                              description: The chart's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            repository:
                              description: The repository's `https://`, `http://` or `oci://` URL.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            secretRef:
                              description: Holds `username` and `password`.
                              properties:
                                name:
                                  description: The Secret's name.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            version:
                              description: A version or a semver range. The highest release unless set.
                              maxLength: 4096
                              type: string
                          required:
                          - repository
                          - name
                          type: object
                        configMap:
                          description: A ConfigMap in the app's namespace, read as a folder with a file for each key.
                          properties:
                            key:
                              description: The one key to read, whatever its suffix.
                              maxLength: 4096
                              type: string
                            name:
                              description: The ConfigMap's name.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        directory:
                          description: Which of the files in the origin's folder are read.
                          properties:
                            exclude:
                              description: Leaves out the files whose path matches.
                              maxLength: 4096
                              type: string
                            include:
                              description: Reads only the files whose path from the folder matches, such as `{*.yaml,base/*}`. A `*` matches `/` too.
                              maxLength: 4096
                              type: string
                            recurse:
                              description: Reads the subfolders too, as a source without `directory` does.
                              type: boolean
                          type: object
                        git:
                          description: A git repository.
                          properties:
                            path:
                              description: A file or folder in the repository.
                              maxLength: 4096
                              type: string
                            ref:
                              description: A branch, a tag, a full commit or a semver range of tags. The default branch unless set.
                              maxLength: 4096
                              type: string
                            secretRef:
                              description: Holds `username` and `password`, or `identity` and `known_hosts`.
                              properties:
                                name:
                                  description: The Secret's name.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            url:
                              description: What `git clone` would be given.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - url
                          type: object
                        helm:
                          description: Renders the origin as a Helm chart.
                          properties:
                            releaseName:
                              description: The app's name unless set.
                              maxLength: 4096
                              type: string
                            skipCrds:
                              description: Leaves out the chart's `crds/` folder.
                              type: boolean
                            values:
                              description: Values, which override those of `valuesFiles`.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            valuesFiles:
                              description: Files of values, each relative to the source's folder or else to the App's file.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 128
                              type: array
                            valuesFrom:
                              description: Values from elsewhere, each over the last, and all beneath `valuesFiles`.
                              items:
                                description: "A chart's values: a `kind` and a `name`, or `git`."
                                properties:
                                  git:
                                    description: A file of values in a repository.
                                    properties:
                                      path:
                                        description: A file or folder in the repository.
                                        maxLength: 4096
                                        type: string
                                      ref:
                                        description: A branch, a tag, a full commit or a semver range of tags. The default branch unless set.
                                        maxLength: 4096
                                        type: string
                                      secretRef:
                                        description: Holds `username` and `password`, or `identity` and `known_hosts`.
                                        properties:
                                          name:
                                            description: The Secret's name.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      url:
                                        description: What `git clone` would be given.
                                        maxLength: 4096
                                        minLength: 1
                                        type: string
                                    required:
                                    - url
                                    type: object
                                  kind:
                                    description: What a Secret holds is masked wherever it lands.
                                    enum:
                                    - ConfigMap
                                    - Secret
                                    type: string
                                  name:
                                    description: The object's name, in the app's namespace.
                                    maxLength: 4096
                                    type: string
                                  optional:
                                    description: Passes over the object if it does not exist. One that lacks the key is still an error.
                                    type: boolean
                                  targetPath:
                                    description: Makes the key's content one value, at this path, as `--set` would.
                                    maxLength: 4096
                                    type: string
                                  valuesKey:
                                    description: The key that holds the values. `values.yaml` unless set.
                                    maxLength: 4096
                                    type: string
                                type: object
                              maxItems: 128
                              type: array
                          type: object
                        http:
                          description: A file, or a tar or zip archive, on a web server.
                          properties:
                            path:
                              description: A file or folder in the archive.
                              maxLength: 4096
                              type: string
                            secretRef:
                              description: Holds `username` and `password`, or `bearerToken`.
                              properties:
                                name:
                                  description: The Secret's name.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            sha256:
                              description: The download's SHA-256, in hexadecimal.
                              maxLength: 4096
                              type: string
                            url:
                              description: An `https://` or `http://` URL.
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - url
                          type: object
                        inline:
                          description: Objects written in place.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        jsonnet:
                          description: Evaluates the origin's `*.jsonnet` files.
                          properties:
                            extCode:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Expressions for `std.extVar`.
                              type: object
                            extVars:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Strings for `std.extVar`.
                              type: object
                            libs:
                              description: Folders to import from, each by its path from the source's folder. A later one is searched first.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 128
                              type: array
                            topLevelArgs:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Strings for a file that is a function.
                              type: object
                            topLevelCode:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Expressions for a file that is a function.
                              type: object
                          type: object
                        kustomize:
                          description: Renders the origin as a kustomization.
                          properties:
                            commonLabels:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              description: Added to its own `commonLabels`, and so to selectors too.
                              type: object
                            components:
                              description: Components to add to the kustomization's own, each by its path from the source's folder.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 128
                              type: array
                            images:
                              description: Added to its own `images`, each in place of one of the same name. A field that is `*` keeps that one's value.
                              items:
                                description: Another name, tag or digest for the containers of one image.
                                properties:
                                  digest:
                                    description: Replaces the digest, and any tag but `newTag`.
                                    maxLength: 4096
                                    type: string
                                  name:
                                    description: The image as the source names it, with no tag.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                  newName:
                                    description: Replaces the name.
                                    maxLength: 4096
                                    type: string
                                  newTag:
                                    description: Replaces the tag, and any digest.
                                    maxLength: 4096
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 128
                              type: array
                            namePrefix:
                              description: In place of its own `namePrefix`.
                              maxLength: 4096
                              type: string
                            nameSuffix:
                              description: In place of its own `nameSuffix`.
                              maxLength: 4096
                              type: string
                            namespace:
                              description: In place of its own `namespace`. Unlike the App's `targetNamespace`, it also renames a Namespace.
                              maxLength: 4096
                              type: string
                            patches:
                              description: Patches to add to its own. Unlike the App's, they also know an object by a name that it had on the way, and count in the hash of a generated one.
                              items:
                                description: A strategic merge patch or a JSON patch.
                                properties:
                                  patch:
                                    description: The patch, as YAML or JSON text.
                                    maxLength: 262144
                                    minLength: 1
                                    type: string
                                  target:
                                    description: The objects to patch. Without it, a strategic merge patch names its own.
                                    properties:
                                      annotationSelector:
                                        description: The same, over annotations.
                                        maxLength: 4096
                                        type: string
                                      group:
                                        description: A regular expression for the whole API group.
                                        maxLength: 4096
                                        type: string
                                      kind:
                                        description: The same for the kind.
                                        maxLength: 4096
                                        type: string
                                      labelSelector:
                                        description: A selector such as `tier=web,stage!=dev`.
                                        maxLength: 4096
                                        type: string
                                      name:
                                        description: The same for the name.
                                        maxLength: 4096
                                        type: string
                                      namespace:
                                        description: The same for the namespace.
                                        maxLength: 4096
                                        type: string
                                      version:
                                        description: The same for the version.
                                        maxLength: 4096
                                        type: string
                                    type: object
                                required:
                                - patch
                                type: object
                              maxItems: 128
                              type: array
                            replicas:
                              description: Added to its own `replicas`, each in place of one of the same name.
                              items:
                                description: How many Pods a workload has.
                                properties:
                                  count:
                                    description: Its `replicas`.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  name:
                                    description: The workload, by any name that it has had in the kustomization.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              maxItems: 128
                              type: array
                          type: object
                        oci:
                          description: An artifact in an OCI registry.
                          properties:
                            insecure:
                              description: Speaks HTTP instead of HTTPS.
                              type: boolean
                            path:
                              description: A file or folder in the artifact.
                              maxLength: 4096
                              type: string
                            ref:
                              description: A tag, a digest or a semver range of tags. Unless set, `latest`, or for a chart the highest version.
                              maxLength: 4096
                              type: string
                            secretRef:
                              description: Holds `username` and `password`, or `.dockerconfigjson`.
                              properties:
                                name:
                                  description: The Secret's name.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            url:
                              description: "`oci://HOST/REPOSITORY`, which may end in `:TAG` or `@DIGEST`."
                              maxLength: 4096
                              minLength: 1
                              type: string
                          required:
                          - url
                          type: object
                        path:
                          description: A file or folder, relative to the App's own file. Command line only.
                          maxLength: 4096
                          type: string
                        sops:
                          description: The keys to the origin's SOPS-encrypted files. Without it, `sops` looks for the user's own.
                          properties:
                            secretRef:
                              description: Holds age identities, under keys of any name.
                              properties:
                                name:
                                  description: The Secret's name.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - secretRef
                          type: object
                        template:
                          description: Gives values to the origin's `*.j2` files.
                          properties:
                            values:
                              description: Values, which override those of `valuesFiles`.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            valuesFiles:
                              description: Files of values, each relative to the source's folder or else to the App's file.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 128
                              type: array
                          type: object
                        verify:
                          description: The public keys, one of which must have signed the commit, its tag or the OCI artifact.
                          properties:
                            keyFile:
                              description: A file that holds them, relative to the App's own file. Command line only.
                              maxLength: 4096
                              type: string
                            secretRef:
                              description: Holds them, under keys of any name.
                              properties:
                                name:
                                  description: The Secret's name.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: a source needs exactly one origin
                        rule: "(has(self.path) ? 1 : 0) + (has(self.inline) ? 1 : 0) + (has(self.git) ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.chart) ? 1 : 0) + (has(self.configMap) ? 1 : 0) == 1"
                      - message: a source has at most one renderer
                        rule: "(has(self.kustomize) ? 1 : 0) + (has(self.helm) ? 1 : 0) + (has(self.template) ? 1 : 0) + (has(self.jsonnet) ? 1 : 0) <= 1"
                    maxItems: 128
                    type: array
                  suspend:
                    description: Stops the controller from fetching and writing. Health is still reported.
                    type: boolean
                  suspension:
                    description: Who set `suspend`, why, and until when it holds.
                    properties:
                      by:
                        description: Who asked for it.
                        maxLength: 4096
                        type: string
                      reason:
                        description: Why.
                        maxLength: 4096
                        type: string
                      until:
                        description: When the App resumes by itself, such as `2030-01-31T08:00:00Z`.
                        format: date-time
                        maxLength: 4096
                        type: string
                    type: object
                  targetNamespace:
                    description: Moves every namespaced object here, with the subjects and service references that point at them.
                    maxLength: 4096
                    type: string
                  tests:
                    description: Tests that a revision must pass, in order, after its last gate and before anything is pruned.
                    items:
                      description: "A test that a revision must pass: a `name`, or `helmHooks`."
                      properties:
                        helmHooks:
                          description: Stands for the Pods and Jobs that are Helm test hooks.
                          type: boolean
                        name:
                          description: A Test among the manifests, or else in the app's home namespace.
                          maxLength: 4096
                          type: string
                        namespace:
                          description: Where it runs. That of the Test unless set.
                          maxLength: 4096
                          type: string
                        spec:
                          description: The test itself, written in place.
                          properties:
                            historyLimit:
                              description: How many finished TestRuns are kept. 20 unless set.
                              format: int32
                              minimum: 0
                              type: integer
                            http:
                              description: One request, and the answer that passes.
                              properties:
                                body:
                                  description: The body to send.
                                  maxLength: 4096
                                  type: string
                                bodyContains:
                                  description: Text that the first MiB of the answer must hold.
                                  maxLength: 4096
                                  type: string
                                headers:
                                  additionalProperties:
                                    maxLength: 4096
                                    type: string
                                  description: Headers to send.
                                  type: object
                                method:
                                  description: "`GET` unless set."
                                  maxLength: 4096
                                  type: string
                                status:
                                  description: The status that passes. Any below 400 unless set.
                                  format: int32
                                  minimum: 0
                                  type: integer
                                url:
                                  description: Where to send it.
                                  maxLength: 4096
                                  minLength: 1
                                  type: string
                              required:
                              - url
                              type: object
                            job:
                              description: A JobSpec. The test passes when the Job completes.
                              x-kubernetes-preserve-unknown-fields: true
                            metric:
                              description: A Prometheus query, and the values that pass.
                              properties:
                                count:
                                  description: How many measurements are made, at most 100. 1 unless set.
                                  format: int32
                                  minimum: 0
                                  type: integer
                                failureLimit:
                                  description: How many of them may fail, or find no value. 0 unless set.
                                  format: int32
                                  minimum: 0
                                  type: integer
                                interval:
                                  description: The time between measurements. `30s` unless set.
                                  maxLength: 4096
                                  type: string
                                max:
                                  description: The greatest value that passes.
                                  format: double
                                  type: number
                                min:
                                  description: The least value that passes.
                                  format: double
                                  type: number
                                prometheus:
                                  description: Whom to ask, and what.
                                  properties:
                                    headers:
                                      additionalProperties:
                                        maxLength: 4096
                                        type: string
                                      description: Headers to send, such as `X-Scope-OrgID`.
                                      type: object
                                    query:
                                      description: PromQL that gives one number.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    secretRef:
                                      description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                      properties:
                                        name:
                                          description: The Secret's name.
                                          maxLength: 4096
                                          minLength: 1
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    url:
                                      description: Its address, up to but without `/api/v1`.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - url
                                  - query
                                  type: object
                              required:
                              - prometheus
                              type: object
                            resource:
                              description: An object to create, and what judges it.
                              properties:
                                failureProbes:
                                  description: It fails as soon as one of these holds.
                                  items:
                                    description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                    properties:
                                      cel:
                                        description: An expression is true.
                                        properties:
                                          expression:
                                            description: CEL over `self` and the object's top-level keys.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          message:
                                            description: Shown while the expression is not true.
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - expression
                                        type: object
                                      conditionEqual:
                                        description: A condition has this status.
                                        properties:
                                          status:
                                            description: "`\"True\"` or `\"False\"`."
                                            enum:
                                            - "True"
                                            - "False"
                                            type: string
                                          type:
                                            description: The condition's type, such as `Ready`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - type
                                        - status
                                        type: object
                                      fieldValue:
                                        description: A field has this value.
                                        properties:
                                          fieldPath:
                                            description: A path, such as `status.phase`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          value:
                                            description: Numbers and booleans compare by their text.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - fieldPath
                                        - value
                                        type: object
                                      fieldsEqual:
                                        description: Two fields are equal.
                                        properties:
                                          fieldA:
                                            description: A path, such as `spec.replicas`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          fieldB:
                                            description: A path, such as `status.readyReplicas`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - fieldA
                                        - fieldB
                                        type: object
                                      type:
                                        description: Which member is used.
                                        enum:
                                        - ConditionEqual
                                        - FieldsEqual
                                        - FieldValue
                                        - CEL
                                        type: string
                                    required:
                                    - type
                                    type: object
                                    x-kubernetes-validations:
                                    - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                      rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                    - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                      rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                    - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                      rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                    - message: cel is required when type is CEL, and forbidden otherwise
                                      rule: (self.type == 'CEL') == has(self.cel)
                                  maxItems: 128
                                  type: array
                                object:
                                  description: The whole object. Each attempt gives it a name and a namespace.
                                  x-kubernetes-preserve-unknown-fields: true
                                probes:
                                  description: It passes when all of these hold.
                                  items:
                                    description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                    properties:
                                      cel:
                                        description: An expression is true.
                                        properties:
                                          expression:
                                            description: CEL over `self` and the object's top-level keys.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          message:
                                            description: Shown while the expression is not true.
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - expression
                                        type: object
                                      conditionEqual:
                                        description: A condition has this status.
                                        properties:
                                          status:
                                            description: "`\"True\"` or `\"False\"`."
                                            enum:
                                            - "True"
                                            - "False"
                                            type: string
                                          type:
                                            description: The condition's type, such as `Ready`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - type
                                        - status
                                        type: object
                                      fieldValue:
                                        description: A field has this value.
                                        properties:
                                          fieldPath:
                                            description: A path, such as `status.phase`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          value:
                                            description: Numbers and booleans compare by their text.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - fieldPath
                                        - value
                                        type: object
                                      fieldsEqual:
                                        description: Two fields are equal.
                                        properties:
                                          fieldA:
                                            description: A path, such as `spec.replicas`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                          fieldB:
                                            description: A path, such as `status.readyReplicas`.
                                            maxLength: 4096
                                            minLength: 1
                                            type: string
                                        required:
                                        - fieldA
                                        - fieldB
                                        type: object
                                      type:
                                        description: Which member is used.
                                        enum:
                                        - ConditionEqual
                                        - FieldsEqual
                                        - FieldValue
                                        - CEL
                                        type: string
                                    required:
                                    - type
                                    type: object
                                    x-kubernetes-validations:
                                    - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                      rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                    - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                      rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                    - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                      rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                    - message: cel is required when type is CEL, and forbidden otherwise
                                      rule: (self.type == 'CEL') == has(self.cel)
                                  maxItems: 128
                                  type: array
                              required:
                              - object
                              type: object
                            retries:
                              description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                              format: int32
                              minimum: 0
                              type: integer
                            serviceAccountName:
                              description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                              maxLength: 4096
                              type: string
                            suite:
                              description: Other Tests, run in order until one fails.
                              items:
                                description: A Test of the same namespace.
                                properties:
                                  name:
                                    description: The Test's name.
                                    maxLength: 4096
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 128
                              type: array
                            timeout:
                              description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                              maxLength: 4096
                              type: string
                          type: object
                      type: object
                    maxItems: 128
                    type: array
                type: object
                x-kubernetes-validations:
                - message: a Fleet's app has none of cluster, dependsOn, fleet, suspend, suspension
                  rule: "!has(self.cluster) && !has(self.dependsOn) && !has(self.fleet) && !has(self.suspend) && !has(self.suspension)"
              onFailure:
                description: What follows a wave that fails. `Halt` unless set.
                enum:
                - Halt
                - RollBack
                type: string
              shards:
                description: The controllers' shards among which the targets are divided. The Fleet's own unless set.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 128
                type: array
              suspend:
                description: Stops the controller from fetching and writing, in every target. Health is still reported.
                type: boolean
              suspension:
                description: Who set `suspend`, why, and until when it holds.
                properties:
                  by:
                    description: Who asked for it.
                    maxLength: 4096
                    type: string
                  reason:
                    description: Why.
                    maxLength: 4096
                    type: string
                  until:
                    description: When the App resumes by itself, such as `2030-01-31T08:00:00Z`.
                    format: date-time
                    maxLength: 4096
                    type: string
                type: object
              targets:
                description: Where it goes.
                items:
                  description: One target, or one for each context or Secret that matches. Without any of the four, it is in the current cluster.
                  properties:
                    context:
                      description: A context of the kubeconfig, on the command line.
                      maxLength: 4096
                      type: string
                    contexts:
                      description: A pattern for contexts, in which `*` is any text and `?` any character.
                      maxLength: 4096
                      type: string
                    labels:
                      additionalProperties:
                        maxLength: 4096
                        type: string
                      description: For waves to select by, and for the app's strings.
                      type: object
                    name:
                      description: Unique in the Fleet. That of its context or Secret unless set.
                      maxLength: 4096
                      type: string
                    namespace:
                      description: The app's home in that cluster. The Fleet's namespace unless set.
                      maxLength: 4096
                      type: string
                    patches:
                      description: After the app's own.
                      items:
                        description: A strategic merge patch or a JSON patch.
                        properties:
                          patch:
                            description: The patch, as YAML or JSON text.
                            maxLength: 262144
                            type: string
                          target:
                            description: The objects to patch. Without it, a strategic merge patch names its own.
                            properties:
                              annotationSelector:
                                description: The same, over annotations.
                                maxLength: 4096
                                type: string
                              group:
                                description: A regular expression for the whole API group.
                                maxLength: 4096
                                type: string
                              kind:
                                description: The same for the kind.
                                maxLength: 4096
                                type: string
                              labelSelector:
                                description: A selector such as `tier=web,stage!=dev`.
                                maxLength: 4096
                                type: string
                              name:
                                description: The same for the name.
                                maxLength: 4096
                                type: string
                              namespace:
                                description: The same for the namespace.
                                maxLength: 4096
                                type: string
                              version:
                                description: The same for the version.
                                maxLength: 4096
                                type: string
                            type: object
                        required:
                        - patch
                        type: object
                      maxItems: 128
                      type: array
                    secretRef:
                      description: A Secret, in the Fleet's namespace, that holds a kubeconfig.
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      type: object
                    secrets:
                      description: Selects such Secrets. Each target has its Secret's labels.
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            description: A requirement on one label.
                            properties:
                              key:
                                description: The label's key.
                                maxLength: 4096
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Required for `In` and `NotIn`, forbidden otherwise.
                                items:
                                  maxLength: 4096
                                  type: string
                                maxItems: 128
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          maxItems: 128
                          type: array
                        matchLabels:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Labels that must all be present with these values.
                          type: object
                      type: object
                    suspend:
                      description: Leaves the target as it is. No wave waits for it.
                      type: boolean
                    values:
                      description: Over the values of the app's charts and Jinja templates.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    variables:
                      additionalProperties:
                        maxLength: 4096
                        type: string
                      description: Over the app's `postBuild.substitute`.
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: a context is for the command line; use secretRef or secrets
                    rule: "!has(self.context) && !has(self.contexts)"
                  - message: secrets takes no name or secretRef
                    rule: "!has(self.secrets) || (!has(self.secretRef) && !has(self.name))"
                  - message: a target in this cluster needs a name
                    rule: has(self.name) || has(self.secretRef) || has(self.secrets)
                maxItems: 5000
                type: array
              waves:
                description: In order. A target is in the first that selects it, and the rest form a last one.
                items:
                  description: Targets that get a revision together, and must pass before the next wave starts.
                  properties:
                    approval:
                      description: With `Manual`, a revision waits before the wave until someone lets it through.
                      enum:
                      - Automatic
                      - Manual
                      type: string
                    bake:
                      description: How long all its targets must stay healthy without a break, such as `10m`.
                      maxLength: 4096
                      type: string
                    maxConcurrency:
                      description: "How many targets roll out at once: a count, or a share such as `10%`, rounded up. All unless set."
                      x-kubernetes-int-or-string: true
                    maxFailures:
                      description: "How many targets may fail without stopping the revision: a count, or a share, rounded down. 0 unless set."
                      x-kubernetes-int-or-string: true
                    name:
                      description: Unique in the Fleet.
                      maxLength: 63
                      minLength: 1
                      type: string
                    select:
                      description: By the targets' labels. All that are left unless set.
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            description: A requirement on one label.
                            properties:
                              key:
                                description: The label's key.
                                maxLength: 4096
                                type: string
                              operator:
                                description: How the label relates to `values`.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Required for `In` and `NotIn`, forbidden otherwise.
                                items:
                                  maxLength: 4096
                                  type: string
                                maxItems: 128
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          maxItems: 128
                          type: array
                        matchLabels:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Labels that must all be present with these values.
                          type: object
                      type: object
                    tests:
                      description: Tests that each target must pass, after the app's own.
                      items:
                        description: "A test that a revision must pass: a `name`, or `helmHooks`."
                        properties:
                          helmHooks:
                            description: Stands for the Pods and Jobs that are Helm test hooks.
                            type: boolean
                          name:
                            description: A Test among the manifests, or else in the app's home namespace.
                            maxLength: 4096
                            type: string
                          namespace:
                            description: Where it runs. That of the Test unless set.
                            maxLength: 4096
                            type: string
                          spec:
                            description: The test itself, written in place.
                            properties:
                              historyLimit:
                                description: How many finished TestRuns are kept. 20 unless set.
                                format: int32
                                minimum: 0
                                type: integer
                              http:
                                description: One request, and the answer that passes.
                                properties:
                                  body:
                                    description: The body to send.
                                    maxLength: 4096
                                    type: string
                                  bodyContains:
                                    description: Text that the first MiB of the answer must hold.
                                    maxLength: 4096
                                    type: string
                                  headers:
                                    additionalProperties:
                                      maxLength: 4096
                                      type: string
                                    description: Headers to send.
                                    type: object
                                  method:
                                    description: "`GET` unless set."
                                    maxLength: 4096
                                    type: string
                                  status:
                                    description: The status that passes. Any below 400 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  url:
                                    description: Where to send it.
                                    maxLength: 4096
                                    type: string
                                required:
                                - url
                                type: object
                              job:
                                description: A JobSpec. The test passes when the Job completes.
                                x-kubernetes-preserve-unknown-fields: true
                              metric:
                                description: A Prometheus query, and the values that pass.
                                properties:
                                  count:
                                    description: How many measurements are made, at most 100. 1 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  failureLimit:
                                    description: How many of them may fail, or find no value. 0 unless set.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  interval:
                                    description: The time between measurements. `30s` unless set.
                                    maxLength: 4096
                                    type: string
                                  max:
                                    description: The greatest value that passes.
                                    format: double
                                    type: number
                                  min:
                                    description: The least value that passes.
                                    format: double
                                    type: number
                                  prometheus:
                                    description: Whom to ask, and what.
                                    properties:
                                      headers:
                                        additionalProperties:
                                          maxLength: 4096
                                          type: string
                                        description: Headers to send, such as `X-Scope-OrgID`.
                                        type: object
                                      query:
                                        description: PromQL that gives one number.
                                        maxLength: 4096
                                        type: string
                                      secretRef:
                                        description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                                        properties:
                                          name:
                                            description: The Secret's name.
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      url:
                                        description: Its address, up to but without `/api/v1`.
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - url
                                    - query
                                    type: object
                                required:
                                - prometheus
                                type: object
                              resource:
                                description: An object to create, and what judges it.
                                properties:
                                  failureProbes:
                                    description: It fails as soon as one of these holds.
                                    items:
                                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                      properties:
                                        cel:
                                          description: An expression is true.
                                          properties:
                                            expression:
                                              description: CEL over `self` and the object's top-level keys.
                                              maxLength: 4096
                                              type: string
                                            message:
                                              description: Shown while the expression is not true.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - expression
                                          type: object
                                        conditionEqual:
                                          description: A condition has this status.
                                          properties:
                                            status:
                                              description: "`\"True\"` or `\"False\"`."
                                              enum:
                                              - "True"
                                              - "False"
                                              type: string
                                            type:
                                              description: The condition's type, such as `Ready`.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - type
                                          - status
                                          type: object
                                        fieldValue:
                                          description: A field has this value.
                                          properties:
                                            fieldPath:
                                              description: A path, such as `status.phase`.
                                              maxLength: 4096
                                              type: string
                                            value:
                                              description: Numbers and booleans compare by their text.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - fieldPath
                                          - value
                                          type: object
                                        fieldsEqual:
                                          description: Two fields are equal.
                                          properties:
                                            fieldA:
                                              description: A path, such as `spec.replicas`.
                                              maxLength: 4096
                                              type: string
                                            fieldB:
                                              description: A path, such as `status.readyReplicas`.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - fieldA
                                          - fieldB
                                          type: object
                                        type:
                                          description: Which member is used.
                                          enum:
                                          - ConditionEqual
                                          - FieldsEqual
                                          - FieldValue
                                          - CEL
                                          type: string
                                      required:
                                      - type
                                      type: object
                                      x-kubernetes-validations:
                                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                      - message: cel is required when type is CEL, and forbidden otherwise
                                        rule: (self.type == 'CEL') == has(self.cel)
                                    maxItems: 128
                                    type: array
                                  object:
                                    description: The whole object. Each attempt gives it a name and a namespace.
                                    x-kubernetes-preserve-unknown-fields: true
                                  probes:
                                    description: It passes when all of these hold.
                                    items:
                                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                                      properties:
                                        cel:
                                          description: An expression is true.
                                          properties:
                                            expression:
                                              description: CEL over `self` and the object's top-level keys.
                                              maxLength: 4096
                                              type: string
                                            message:
                                              description: Shown while the expression is not true.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - expression
                                          type: object
                                        conditionEqual:
                                          description: A condition has this status.
                                          properties:
                                            status:
                                              description: "`\"True\"` or `\"False\"`."
                                              enum:
                                              - "True"
                                              - "False"
                                              type: string
                                            type:
                                              description: The condition's type, such as `Ready`.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - type
                                          - status
                                          type: object
                                        fieldValue:
                                          description: A field has this value.
                                          properties:
                                            fieldPath:
                                              description: A path, such as `status.phase`.
                                              maxLength: 4096
                                              type: string
                                            value:
                                              description: Numbers and booleans compare by their text.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - fieldPath
                                          - value
                                          type: object
                                        fieldsEqual:
                                          description: Two fields are equal.
                                          properties:
                                            fieldA:
                                              description: A path, such as `spec.replicas`.
                                              maxLength: 4096
                                              type: string
                                            fieldB:
                                              description: A path, such as `status.readyReplicas`.
                                              maxLength: 4096
                                              type: string
                                          required:
                                          - fieldA
                                          - fieldB
                                          type: object
                                        type:
                                          description: Which member is used.
                                          enum:
                                          - ConditionEqual
                                          - FieldsEqual
                                          - FieldValue
                                          - CEL
                                          type: string
                                      required:
                                      - type
                                      type: object
                                      x-kubernetes-validations:
                                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                                      - message: cel is required when type is CEL, and forbidden otherwise
                                        rule: (self.type == 'CEL') == has(self.cel)
                                    maxItems: 128
                                    type: array
                                required:
                                - object
                                type: object
                              retries:
                                description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                                format: int32
                                minimum: 0
                                type: integer
                              serviceAccountName:
                                description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                                maxLength: 4096
                                type: string
                              suite:
                                description: Other Tests, run in order until one fails.
                                items:
                                  description: A Test of the same namespace.
                                  properties:
                                    name:
                                      description: The Test's name.
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - name
                                  type: object
                                maxItems: 128
                                type: array
                              timeout:
                                description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                                maxLength: 4096
                                type: string
                            type: object
                        type: object
                      maxItems: 128
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-validations:
                - message: each wave needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
            required:
            - app
            type: object
          status:
            default:
              observedGeneration: -1
            description: How far the latest revision has come, and how the targets are.
            properties:
              commit:
                description: The commit that the sources were last read at.
                type: string
              completed:
                description: The last revision that went through every wave.
                format: int64
                minimum: 0
                type: integer
              conditions:
                description: Ready, Reconciling, Stalled, Healthy and Suspended.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word in CamelCase.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What it is about, such as `Ready`.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              content:
                description: A digest of what the targets should have.
                type: string
              delivery:
                description: How far the latest revision is delivered.
                properties:
                  message:
                    description: For people.
                    type: string
                  state:
                    description: In one word.
                    enum:
                    - Pending
                    - DependencyNotReady
                    - AwaitingApproval
                    - RollingOut
                    - Deleting
                    - Delivered
                    - Held
                    - Invalid
                    - NoServiceAccount
                    - DependencyCycle
                    - SourceFailed
                    - Failed
                    - RolledBack
                    type: string
                type: object
              established:
                description: How many had an App when none had left the list. Those that join later do not water down the guard on deletions.
                format: int64
                minimum: 0
                type: integer
              health:
                description: The worst health among the targets that are not suspended.
                enum:
                - Healthy
                - Suspended
                - Unknown
                - Progressing
                - Missing
                - Degraded
                type: string
              inputs:
                description: A digest of the app and its pins.
                type: string
              kept:
                description: The last revisions that each wave passed, for targets that join it.
                items:
                  description: A revision that has passed some waves.
                  properties:
                    pins:
                      additionalProperties:
                        type: string
                      description: What its sources stood for.
                      type: object
                    revision:
                      description: Its number.
                      format: int64
                      minimum: 0
                      type: integer
                    template:
                      description: The Fleet's `app` and the waves' tests, as JSON.
                      type: string
                    waves:
                      description: Those waves.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              lastHandledReconcile:
                description: The last value of the annotation `lockage.dev/reconcile` that was acted on.
                type: string
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              passed:
                description: How many of them have passed the latest revision.
                format: int64
                minimum: 0
                type: integer
              plan:
                description: What waits for `lockage approve`.
                properties:
                  changes:
                    description: As many of them as there is room for, deletions first.
                    items:
                      description: What a plan does to one object.
                      properties:
                        action:
                          description: "`create`, `update`, `replace`, `adopt`, `delete`, `orphan` or `hold`."
                          type: string
                        diff:
                          description: "The fields that change or are created, each as `PATH: OLD -> NEW`. Of a long text, only the part that differs."
                          items:
                            type: string
                          type: array
                        group:
                          description: Its API group, which is empty for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        message:
                          description: What else there is to know of it.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace, which is empty if it has none.
                          type: string
                      type: object
                    type: array
                  digest:
                    description: It stays the same for as long as the plan does.
                    type: string
                  total:
                    description: How many changes there are.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              revision:
                description: The latest revision's number.
                format: int64
                minimum: 0
                type: integer
              revisions:
                description: The latest revisions, oldest first.
                items:
                  description: One revision of the Fleet.
                  properties:
                    commit:
                      description: The commit that it came from.
                      type: string
                    message:
                      description: For people.
                      type: string
                    number:
                      description: Its number.
                      format: int64
                      minimum: 0
                      type: integer
                    started:
                      description: When it began.
                      type: string
                    state:
                      description: In one word.
                      enum:
                      - Pending
                      - DependencyNotReady
                      - AwaitingApproval
                      - RollingOut
                      - Deleting
                      - Delivered
                      - Held
                      - Invalid
                      - NoServiceAccount
                      - DependencyCycle
                      - SourceFailed
                      - Failed
                      - RolledBack
                      type: string
                  required:
                  - number
                  - started
                  type: object
                type: array
              targets:
                description: How many targets there are.
                format: int64
                minimum: 0
                type: integer
              troubles:
                description: Up to 20 of the targets that have failed, are not healthy or are leaving. Each target's App has more.
                items:
                  description: A target that needs a look.
                  properties:
                    app:
                      description: The name of its App.
                      type: string
                    message:
                      description: What is wrong.
                      type: string
                    target:
                      description: The target's name.
                      type: string
                  type: object
                type: array
              warnings:
                description: What is odd about the list of targets.
                items:
                  type: string
                type: array
              waves:
                description: In order.
                items:
                  description: How far the latest revision has come in one wave.
                  properties:
                    approvedRevision:
                      description: The last revision that was approved for it.
                      format: int64
                      minimum: 0
                      type: integer
                    bakeEnds:
                      description: When its bake ends, if nothing breaks it.
                      type: string
                    failed:
                      description: How many of them have failed, or cannot be reached.
                      format: int64
                      minimum: 0
                      type: integer
                    name:
                      description: Its name.
                      type: string
                    passed:
                      description: How many of them have passed.
                      format: int64
                      minimum: 0
                      type: integer
                    passedRevision:
                      description: The last revision that it has passed.
                      format: int64
                      minimum: 0
                      type: integer
                    state:
                      description: In one word.
                      enum:
                      - Pending
                      - AwaitingApproval
                      - RollingOut
                      - Baking
                      - Passed
                      - Failed
                      - RolledBack
                      type: string
                    targets:
                      description: How many targets it has.
                      format: int64
                      minimum: 0
                      type: integer
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tests.lockage.dev
spec:
  group: lockage.dev
  names:
    categories:
    - lockage
    kind: Test
    plural: tests
    singular: test
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Job, an HTTP check, any resource judged by probes, or a suite of other Tests.
        properties:
          spec:
            description: Exactly one of `job`, `http`, `resource`, `metric` and `suite`.
            properties:
              historyLimit:
                description: How many finished TestRuns are kept. 20 unless set.
                format: int32
                minimum: 0
                type: integer
              http:
                description: One request, and the answer that passes.
                properties:
                  body:
                    description: The body to send.
                    maxLength: 4096
                    type: string
                  bodyContains:
                    description: Text that the first MiB of the answer must hold.
                    maxLength: 4096
                    type: string
                  headers:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: Headers to send.
                    type: object
                  method:
                    description: "`GET` unless set."
                    maxLength: 4096
                    type: string
                  status:
                    description: The status that passes. Any below 400 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                  url:
                    description: Where to send it.
                    maxLength: 4096
                    type: string
                required:
                - url
                type: object
              job:
                description: A JobSpec. The test passes when the Job completes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              metric:
                description: A Prometheus query, and the values that pass.
                properties:
                  count:
                    description: How many measurements are made, at most 100. 1 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                  failureLimit:
                    description: How many of them may fail, or find no value. 0 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                  interval:
                    description: The time between measurements. `30s` unless set.
                    maxLength: 4096
                    type: string
                  max:
                    description: The greatest value that passes.
                    format: double
                    type: number
                  min:
                    description: The least value that passes.
                    format: double
                    type: number
                  prometheus:
                    description: Whom to ask, and what.
                    properties:
                      headers:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: Headers to send, such as `X-Scope-OrgID`.
                        type: object
                      query:
                        description: PromQL that gives one number.
                        maxLength: 4096
                        type: string
                      secretRef:
                        description: A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
                        properties:
                          name:
                            description: The Secret's name.
                            maxLength: 4096
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: Its address, up to but without `/api/v1`.
                        maxLength: 4096
                        type: string
                    required:
                    - url
                    - query
                    type: object
                required:
                - prometheus
                type: object
              resource:
                description: An object to create, and what judges it.
                properties:
                  failureProbes:
                    description: It fails as soon as one of these holds.
                    items:
                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                      properties:
                        cel:
                          description: An expression is true.
                          properties:
                            expression:
                              description: CEL over `self` and the object's top-level keys.
                              maxLength: 4096
                              type: string
                            message:
                              description: Shown while the expression is not true.
                              maxLength: 4096
                              type: string
                          required:
                          - expression
                          type: object
                        conditionEqual:
                          description: A condition has this status.
                          properties:
                            status:
                              description: "`\"True\"` or `\"False\"`."
                              enum:
                              - "True"
                              - "False"
                              type: string
                            type:
                              description: The condition's type, such as `Ready`.
                              maxLength: 4096
                              type: string
                          required:
                          - type
                          - status
                          type: object
                        fieldValue:
                          description: A field has this value.
                          properties:
                            fieldPath:
                              description: A path, such as `status.phase`.
                              maxLength: 4096
                              type: string
                            value:
                              description: Numbers and booleans compare by their text.
                              maxLength: 4096
                              type: string
                          required:
                          - fieldPath
                          - value
                          type: object
                        fieldsEqual:
                          description: Two fields are equal.
                          properties:
                            fieldA:
                              description: A path, such as `spec.replicas`.
                              maxLength: 4096
                              type: string
                            fieldB:
                              description: A path, such as `status.readyReplicas`.
                              maxLength: 4096
                              type: string
                          required:
                          - fieldA
                          - fieldB
                          type: object
                        type:
                          description: Which member is used.
                          enum:
                          - ConditionEqual
                          - FieldsEqual
                          - FieldValue
                          - CEL
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                      - message: cel is required when type is CEL, and forbidden otherwise
                        rule: (self.type == 'CEL') == has(self.cel)
                    maxItems: 128
                    type: array
                  object:
                    description: The whole object. Each attempt gives it a name and a namespace.
                    x-kubernetes-preserve-unknown-fields: true
                  probes:
                    description: It passes when all of these hold.
                    items:
                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                      properties:
                        cel:
                          description: An expression is true.
                          properties:
                            expression:
                              description: CEL over `self` and the object's top-level keys.
                              maxLength: 4096
                              type: string
                            message:
                              description: Shown while the expression is not true.
                              maxLength: 4096
                              type: string
                          required:
                          - expression
                          type: object
                        conditionEqual:
                          description: A condition has this status.
                          properties:
                            status:
                              description: "`\"True\"` or `\"False\"`."
                              enum:
                              - "True"
                              - "False"
                              type: string
                            type:
                              description: The condition's type, such as `Ready`.
                              maxLength: 4096
                              type: string
                          required:
                          - type
                          - status
                          type: object
                        fieldValue:
                          description: A field has this value.
                          properties:
                            fieldPath:
                              description: A path, such as `status.phase`.
                              maxLength: 4096
                              type: string
                            value:
                              description: Numbers and booleans compare by their text.
                              maxLength: 4096
                              type: string
                          required:
                          - fieldPath
                          - value
                          type: object
                        fieldsEqual:
                          description: Two fields are equal.
                          properties:
                            fieldA:
                              description: A path, such as `spec.replicas`.
                              maxLength: 4096
                              type: string
                            fieldB:
                              description: A path, such as `status.readyReplicas`.
                              maxLength: 4096
                              type: string
                          required:
                          - fieldA
                          - fieldB
                          type: object
                        type:
                          description: Which member is used.
                          enum:
                          - ConditionEqual
                          - FieldsEqual
                          - FieldValue
                          - CEL
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                      - message: cel is required when type is CEL, and forbidden otherwise
                        rule: (self.type == 'CEL') == has(self.cel)
                    maxItems: 128
                    type: array
                required:
                - object
                type: object
              retries:
                description: How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
                format: int32
                minimum: 0
                type: integer
              serviceAccountName:
                description: The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
                maxLength: 4096
                type: string
              suite:
                description: Other Tests, run in order until one fails.
                items:
                  description: A Test of the same namespace.
                  properties:
                    name:
                      description: The Test's name.
                      maxLength: 4096
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
              timeout:
                description: How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
                maxLength: 4096
                type: string
            type: object
            x-kubernetes-validations:
            - message: give exactly one of job, http, resource, metric and suite
              rule: "(has(self.job) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.resource) ? 1 : 0) + (has(self.metric) ? 1 : 0) + (has(self.suite) ? 1 : 0) == 1"
          status:
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: testruns.lockage.dev
spec:
  group: lockage.dev
  names:
    categories:
    - lockage
    kind: TestRun
    plural: testruns
    singular: testrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.test"
      name: Test
      type: string
    - jsonPath: ".status.phase"
      name: Phase
      type: string
    - jsonPath: ".spec.context.event"
      name: Event
      type: string
    - jsonPath: ".spec.context.name"
      name: Object
      type: string
    - jsonPath: ".status.message"
      name: Message
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "One run of a test: its cause, its times and its verdict. Creating one runs the test."
        properties:
          spec:
            description: What to run, and why.
            properties:
              abort:
                description: Stops the run, and deletes what it has running.
                type: boolean
              context:
                description: What set the run off.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: The object's annotations, without those that hold a copy of it.
                    type: object
                  config:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: The trigger's `actionParameters.config`, filled in.
                    type: object
                  event:
                    description: The trigger's event; for an App's test `install`, `upgrade` or `rollback`; or `manual`.
                    maxLength: 4096
                    type: string
                  generation:
                    description: The object's generation, or an App's revision.
                    format: int64
                    type: integer
                  kind:
                    description: The object's kind.
                    maxLength: 4096
                    type: string
                  labels:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: The object's labels.
                    type: object
                  name:
                    description: The object's name.
                    maxLength: 4096
                    type: string
                  namespace:
                    description: The object's namespace.
                    maxLength: 4096
                    type: string
                  tags:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: The trigger's `actionParameters.tags`, filled in.
                    type: object
                  uid:
                    description: The object's UID.
                    maxLength: 4096
                    type: string
                type: object
              execution:
                description: "What `test` names: a Test unless this is `testworkflow`."
                enum:
                - test
                - testsuite
                - testworkflow
                type: string
              serviceAccountName:
                description: The ServiceAccount to run as, if the Test names none.
                maxLength: 4096
                type: string
              test:
                description: The name of a Test, or of a Testkube TestWorkflow, in the run's namespace.
                maxLength: 4096
                type: string
                x-kubernetes-validations:
                - message: a run's test is fixed
                  rule: self == oldSelf
              trigger:
                description: The trigger that made the run, as `NAMESPACE/NAME`.
                maxLength: 4096
                type: string
            required:
            - test
            type: object
          status:
            default:
              phase: Pending
            description: How a TestRun stands.
            properties:
              conditions:
                description: "`Ready`, which is True once the run has passed, and `Stalled` once it has ended otherwise."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word in CamelCase.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What it is about, such as `Ready`.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              finished:
                description: When it ended.
                type: string
              message:
                description: Why it failed, or what it waits for.
                type: string
              objects:
                description: What it has created.
                items:
                  description: An object that a run has created.
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    uid:
                      type: string
                    version:
                      type: string
                  required:
                  - group
                  - kind
                  - namespace
                  - name
                  - version
                  - uid
                  type: object
                type: array
              phase:
                description: The verdict, or that there is none yet.
                enum:
                - Pending
                - Running
                - Passed
                - Failed
                - Aborted
                type: string
              started:
                description: When it began.
                type: string
              steps:
                description: The test, or each test of the suite.
                items:
                  description: How one test of a run stands.
                  properties:
                    at:
                      description: "In a rollout: the phase or the canary's step that waits for it."
                      type: string
                    attempt:
                      description: Counted from 1.
                      format: int32
                      minimum: 0
                      type: integer
                    finished:
                      description: When the verdict came.
                      type: string
                    log:
                      description: The tail of its Pod's log, where there is one.
                      type: string
                    measurements:
                      description: A metric test's, oldest first.
                      items:
                        description: One answer to a metric test's query.
                        properties:
                          attempt:
                            description: The test's attempt, counted from 1.
                            format: int32
                            minimum: 0
                            type: integer
                          max:
                            description: The greatest value that passed then.
                            format: double
                            type: number
                          message:
                            description: Why it failed.
                            type: string
                          min:
                            description: The least value that passed then.
                            format: double
                            type: number
                          passed:
                            description: Whether it is a number within the limits.
                            type: boolean
                          time:
                            description: When it was made.
                            type: string
                          value:
                            description: Absent where the server gave no number.
                            format: double
                            type: number
                        type: object
                      type: array
                    message:
                      description: Why the latest finished attempt failed.
                      type: string
                    name:
                      description: The Test's name.
                      type: string
                    phase:
                      description: One that follows a failure stays Pending.
                      enum:
                      - Pending
                      - Running
                      - Passed
                      - Failed
                      - Aborted
                      type: string
                    started:
                      description: When the latest attempt began.
                      type: string
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: testtriggers.lockage.dev
spec:
  group: lockage.dev
  names:
    categories:
    - lockage
    kind: TestTrigger
    plural: testtriggers
    singular: testtrigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      type: string
    - jsonPath: ".status.matched"
      name: Matched
      type: integer
    - jsonPath: ".status.fired"
      name: Fired
      type: integer
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      name: Message
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Runs tests when objects of any kind are created, modified or deleted.
        properties:
          spec:
            description: Which changes to which objects run which tests.
            properties:
              action:
                description: "`run`."
                maxLength: 4096
                type: string
              actionParameters:
                description: Values for the test.
                properties:
                  config:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: The test's configuration.
                    type: object
                  tags:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: Tags for the run.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              concurrencyPolicy:
                description: "What to do while an earlier run of this trigger goes on: `allow`, unless set, `forbid`, `replace` or `queue`."
                enum:
                - allow
                - forbid
                - replace
                - queue
                type: string
              conditionSpec:
                description: What to wait for in the object.
                properties:
                  assertions:
                    description: Assertions, as in an App's progression probes.
                    items:
                      description: One thing that must be true. The member that `type` names is required, and the others are forbidden.
                      properties:
                        cel:
                          description: An expression is true.
                          properties:
                            expression:
                              description: CEL over `self` and the object's top-level keys.
                              maxLength: 4096
                              type: string
                            message:
                              description: Shown while the expression is not true.
                              maxLength: 4096
                              type: string
                          required:
                          - expression
                          type: object
                        conditionEqual:
                          description: A condition has this status.
                          properties:
                            status:
                              description: "`\"True\"` or `\"False\"`."
                              enum:
                              - "True"
                              - "False"
                              type: string
                            type:
                              description: The condition's type, such as `Ready`.
                              maxLength: 4096
                              type: string
                          required:
                          - type
                          - status
                          type: object
                        fieldValue:
                          description: A field has this value.
                          properties:
                            fieldPath:
                              description: A path, such as `status.phase`.
                              maxLength: 4096
                              type: string
                            value:
                              description: Numbers and booleans compare by their text.
                              maxLength: 4096
                              type: string
                          required:
                          - fieldPath
                          - value
                          type: object
                        fieldsEqual:
                          description: Two fields are equal.
                          properties:
                            fieldA:
                              description: A path, such as `spec.replicas`.
                              maxLength: 4096
                              type: string
                            fieldB:
                              description: A path, such as `status.readyReplicas`.
                              maxLength: 4096
                              type: string
                          required:
                          - fieldA
                          - fieldB
                          type: object
                        type:
                          description: Which member is used.
                          enum:
                          - ConditionEqual
                          - FieldsEqual
                          - FieldValue
                          - CEL
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: conditionEqual is required when type is ConditionEqual, and forbidden otherwise
                        rule: (self.type == 'ConditionEqual') == has(self.conditionEqual)
                      - message: fieldsEqual is required when type is FieldsEqual, and forbidden otherwise
                        rule: (self.type == 'FieldsEqual') == has(self.fieldsEqual)
                      - message: fieldValue is required when type is FieldValue, and forbidden otherwise
                        rule: (self.type == 'FieldValue') == has(self.fieldValue)
                      - message: cel is required when type is CEL, and forbidden otherwise
                        rule: (self.type == 'CEL') == has(self.cel)
                    maxItems: 128
                    type: array
                  conditions:
                    description: Entries of `status.conditions`.
                    items:
                      description: An entry of `status.conditions`.
                      properties:
                        reason:
                          description: Any unless set.
                          maxLength: 4096
                          type: string
                        status:
                          description: "`\"True\"`, `\"False\"` or `Unknown`."
                          maxLength: 4096
                          type: string
                        ttl:
                          description: Its greatest age, in seconds.
                          format: int32
                          minimum: 0
                          type: integer
                        type:
                          description: Such as `Ready`.
                          maxLength: 4096
                          type: string
                      required:
                      - type
                      - status
                      type: object
                    maxItems: 128
                    type: array
                  delay:
                    description: "Has no effect: conditions are judged at every change."
                    format: int32
                    minimum: 0
                    type: integer
                  healthy:
                    description: The object must be Healthy.
                    type: boolean
                  timeout:
                    description: Seconds to wait. 60 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              delay:
                description: A last wait, such as `30s`.
                maxLength: 4096
                type: string
              disabled:
                description: Changes made while this is true never fire.
                type: boolean
              event:
                description: "`created`, `modified`, `deleted`, or one of the `deployment-…` causes."
                maxLength: 4096
                type: string
              eventSelector:
                description: "For Kubernetes Events: which ones."
                properties:
                  involvedObject:
                    description: The object that it is about.
                    properties:
                      kind:
                        description: Its kind, in any letter case.
                        maxLength: 4096
                        type: string
                      name:
                        description: Its name.
                        maxLength: 4096
                        type: string
                    type: object
                  reason:
                    description: The Event's reason.
                    maxLength: 4096
                    type: string
                type: object
              execution:
                description: "`test` and `testsuite` run a Test; `testworkflow` runs a TestWorkflow of Testkube's."
                enum:
                - test
                - testsuite
                - testworkflow
                type: string
              match:
                description: Tests of fields, which must all hold at the change.
                items:
                  description: A test of one field, as text.
                  properties:
                    operator:
                      description: The three that speak of a change need the event `modified`.
                      enum:
                      - equals
                      - not_equals
                      - exists
                      - not_exists
                      - changed
                      - changed_to
                      - changed_from
                      type: string
                    path:
                      description: Such as `.spec.template.spec.containers.0.image`.
                      maxLength: 4096
                      type: string
                    value:
                      description: What to compare with.
                      maxLength: 4096
                      type: string
                  required:
                  - path
                  - operator
                  type: object
                maxItems: 128
                type: array
              probeSpec:
                description: Requests that must succeed once the conditions hold.
                properties:
                  delay:
                    description: Seconds between tries. 1 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                  probes:
                    description: The requests.
                    items:
                      description: A GET request.
                      properties:
                        headers:
                          additionalProperties:
                            maxLength: 4096
                            type: string
                          description: Headers to send.
                          type: object
                        host:
                          description: The Pod's address, or the Service's name, unless set.
                          maxLength: 4096
                          type: string
                        path:
                          description: "`/` unless set."
                          maxLength: 4096
                          type: string
                        port:
                          description: The scheme's own unless set.
                          format: int32
                          minimum: 0
                          type: integer
                        scheme:
                          description: "`http` unless set."
                          maxLength: 4096
                          type: string
                      type: object
                    maxItems: 128
                    type: array
                  timeout:
                    description: Seconds to keep trying. 60 unless set.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              resource:
                description: "The kind to watch: a kind, plural or `kind.group`, in any letter case."
                maxLength: 4096
                type: string
              resourceRef:
                description: The kind to watch, in place of `resource`.
                properties:
                  group:
                    description: Empty for the core group.
                    maxLength: 4096
                    type: string
                  kind:
                    description: The kind.
                    maxLength: 4096
                    type: string
                  version:
                    description: The server's preferred one unless set.
                    maxLength: 4096
                    type: string
                type: object
              resourceSelector:
                description: Which objects of the kind.
                properties:
                  labelSelector:
                    description: The labels.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: A requirement on one label.
                          properties:
                            key:
                              description: The label's key.
                              maxLength: 4096
                              type: string
                            operator:
                              description: How the label relates to `values`.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Required for `In` and `NotIn`, forbidden otherwise.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 128
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 128
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: Labels that must all be present with these values.
                        type: object
                    type: object
                  name:
                    description: The name.
                    maxLength: 4096
                    type: string
                  nameRegex:
                    description: What the name must match.
                    maxLength: 4096
                    type: string
                  namespace:
                    description: The trigger's own unless this or `namespaceRegex` is set.
                    maxLength: 4096
                    type: string
                  namespaceRegex:
                    description: What the namespace must match. It takes the right to list in all namespaces.
                    maxLength: 4096
                    type: string
                type: object
              selector:
                description: Labels that the object must have, among them `testkube.io/resource-name`, `-namespace`, `-kind`, `-group` and `-version`.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      description: A requirement on one label.
                      properties:
                        key:
                          description: The label's key.
                          maxLength: 4096
                          type: string
                        operator:
                          description: How the label relates to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Required for `In` and `NotIn`, forbidden otherwise.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 128
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 128
                    type: array
                  matchLabels:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: Labels that must all be present with these values.
                    type: object
                type: object
              serviceAccountName:
                description: The ServiceAccount, of the trigger's namespace, whose rights it has.
                maxLength: 4096
                type: string
              testSelector:
                description: Which tests.
                properties:
                  labelSelector:
                    description: The labels.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: A requirement on one label.
                          properties:
                            key:
                              description: The label's key.
                              maxLength: 4096
                              type: string
                            operator:
                              description: How the label relates to `values`.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Required for `In` and `NotIn`, forbidden otherwise.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 128
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 128
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: Labels that must all be present with these values.
                        type: object
                    type: object
                  name:
                    description: The name.
                    maxLength: 4096
                    type: string
                  nameRegex:
                    description: What the name must match.
                    maxLength: 4096
                    type: string
                  namespace:
                    description: The trigger's own unless this or `namespaceRegex` is set.
                    maxLength: 4096
                    type: string
                  namespaceRegex:
                    description: What the namespace must match. It takes the right to list in all namespaces.
                    maxLength: 4096
                    type: string
                type: object
            required:
            - event
            - testSelector
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: What a trigger watches, and what has come of it.
            properties:
              conditions:
                description: "`Ready` is True while no change can be missed."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word in CamelCase.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What it is about, such as `Ready`.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              fired:
                description: How many firings have led to runs.
                format: int64
                minimum: 0
                type: integer
              matched:
                description: How many objects the selectors pick.
                format: int64
                minimum: 0
                type: integer
              observedGeneration:
                description: The generation that this speaks of.
                format: int64
                type: integer
              pending:
                description: How many firings wait for conditions, probes, a delay or their turn.
                format: int64
                minimum: 0
                type: integer
              recent:
                description: What became of the latest firings, newest first.
                items:
                  description: What became of one firing.
                  properties:
                    message:
                      description: The runs that were made, or why there are none.
                      type: string
                    object:
                      description: The object that changed, and its generation.
                      type: string
                    outcome:
                      description: "`Fired`, `Skipped` or `TimedOut`."
                      enum:
                      - Fired
                      - Skipped
                      - TimedOut
                      type: string
                    time:
                      description: When.
                      type: string
                  required:
                  - time
                  - outcome
                  - object
                  - message
                  type: object
                type: array
              unhonoured:
                description: Fields of the spec that have no effect.
                items:
                  type: string
                type: array
              watching:
                description: The kind and version that is watched.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: testtriggerstates.lockage.dev
spec:
  group: lockage.dev
  names:
    categories:
    - lockage
    kind: TestTriggerState
    plural: testtriggerstates
    singular: testtriggerstate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      type: string
    - jsonPath: ".status.matched"
      name: Matched
      type: integer
    - jsonPath: ".status.fired"
      name: Fired
      type: integer
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      name: Message
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What the controller remembers for one trigger, and the status of a trigger of Testkube's.
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: What a trigger watches, and what has come of it.
            properties:
              conditions:
                description: "`Ready` is True while no change can be missed."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word in CamelCase.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What it is about, such as `Ready`.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              fired:
                description: How many firings have led to runs.
                format: int64
                minimum: 0
                type: integer
              matched:
                description: How many objects the selectors pick.
                format: int64
                minimum: 0
                type: integer
              observedGeneration:
                description: The generation that this speaks of.
                format: int64
                type: integer
              pending:
                description: How many firings wait for conditions, probes, a delay or their turn.
                format: int64
                minimum: 0
                type: integer
              recent:
                description: What became of the latest firings, newest first.
                items:
                  description: What became of one firing.
                  properties:
                    message:
                      description: The runs that were made, or why there are none.
                      type: string
                    object:
                      description: The object that changed, and its generation.
                      type: string
                    outcome:
                      description: "`Fired`, `Skipped` or `TimedOut`."
                      enum:
                      - Fired
                      - Skipped
                      - TimedOut
                      type: string
                    time:
                      description: When.
                      type: string
                  required:
                  - time
                  - outcome
                  - object
                  - message
                  type: object
                type: array
              unhonoured:
                description: Fields of the spec that have no effect.
                items:
                  type: string
                type: array
              watching:
                description: The kind and version that is watched.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
  name: lockage-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: lockage
  name: lockage-controller
  namespace: lockage-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockage-controller
rules:
- apiGroups:
  - lockage.dev
  resources:
  - apps
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - lockage.dev
  resources:
  - fleets
  verbs:
  - get
  - patch
- apiGroups:
  - lockage.dev
  resources:
  - apps/status
  - fleets/status
  verbs:
  - patch
- apiGroups:
  - lockage.dev
  resources:
  - tests
  verbs:
  - get
- apiGroups:
  - lockage.dev
  resources:
  - testruns
  - testtriggerstates
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - lockage.dev
  resources:
  - testruns/status
  - testtriggers/status
  - testtriggerstates/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - "*"
  resources:
  - "*"
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockage-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lockage-controller
subjects:
- kind: ServiceAccount
  name: lockage-controller
  namespace: lockage-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lockage-leader
  namespace: lockage-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - lockage-controller
  resources:
  - leases
  verbs:
  - get
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lockage-leader
  namespace: lockage-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lockage-leader
subjects:
- kind: ServiceAccount
  name: lockage-controller
  namespace: lockage-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: lockage
  name: lockage-controller
  namespace: lockage-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: lockage-controller
      app.kubernetes.io/name: lockage
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: lockage-controller
        app.kubernetes.io/name: lockage
    spec:
      containers:
      - args:
        - controller
        - --listen=:8080
        - --lease-namespace=lockage-system
        env:
        - name: XDG_CACHE_HOME
          value: /tmp/cache
        - name: LOCKAGE_CA_CERTS
          value: /etc/lockage/ca
        envFrom:
        - secretRef:
            name: lockage-controller
            optional: true
        image: localhost/lockage:0.1.0
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 10
        name: controller
        ports:
        - containerPort: 8080
          name: metrics
        readinessProbe:
          failureThreshold: 6
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 10
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /tmp
          name: scratch
        - mountPath: /etc/lockage/ca
          name: authorities
          readOnly: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: lockage-controller
      volumes:
      - emptyDir:
          sizeLimit: 4Gi
        name: scratch
      - name: authorities
        projected:
          sources:
          - configMap:
              name: lockage-ca
              optional: true
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: lockage
  name: lockage-controller
  namespace: lockage-system
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/name: lockage
