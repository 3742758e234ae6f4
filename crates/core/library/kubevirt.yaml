# KubeVirt and its data importer.
- group: kubevirt.io
  kind: VirtualMachine
  suspended: >-
    status.printableStatus == 'Stopped' && (spec.running == false || spec.runStrategy in ['Halted', 'Manual'])
  held: isTrue('Paused')
  failed: isTrue('Failure') || status.printableStatus.matches('^Err|Error$|BackOff$')
  current: isTrue('Ready')
- group: kubevirt.io
  kind: VirtualMachineInstance
  held: isTrue('Paused')
  failed: status.phase == 'Failed'
  current: isTrue('Ready') || status.phase == 'Succeeded'
- group: cdi.kubevirt.io
  kind: DataVolume
  held: status.phase == 'Paused'
  failed: status.phase == 'Failed' || reason('Running') == 'Error'
  current: status.phase == 'Succeeded'
