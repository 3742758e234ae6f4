# Keptn.
- group: lifecycle.keptn.sh
  kinds: [KeptnAppVersion, KeptnWorkloadVersion, KeptnWorkloadInstance, KeptnTask]
  failed: status.status == 'Failed'
  current: status.status in ['Succeeded', 'Warning', 'Deprecated']
- group: lifecycle.keptn.sh
  kind: KeptnEvaluation
  failed: status.overallStatus == 'Failed'
  current: status.overallStatus in ['Succeeded', 'Warning']
- group: "*.keptn.sh"
  kinds: [KeptnAppContext, KeptnTaskDefinition, KeptnEvaluationDefinition, KeptnMetricsProvider, KeptnConfig,
          AnalysisDefinition, AnalysisValueTemplate]
  current: "true"
- group: metrics.keptn.sh
  kind: Analysis
  failed: status.state == 'Completed' && !status.?pass.orValue(false) && !status.?warning.orValue(false)
  current: status.state == 'Completed'
- group: metrics.keptn.sh
  kind: KeptnMetric
  failed: status.errMsg != ''
  current: status.value != ''
