# Elastic Cloud on Kubernetes. Health is red while the first Pods start, so red alone is no failure.
- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  failed: status.phase == 'Invalid' || (status.phase == 'Ready' && status.health == 'red')
  current: status.phase == 'Ready' && status.health in ['green', 'yellow']
- group: "*.k8s.elastic.co"
  kinds: [Agent, ApmServer, Beat, ElasticMapsServer, EnterpriseSearch, Kibana, Logstash]
  failed: status.associationStatus == 'Failed'
  current: status.health == 'green'
