# A server that bursts to Amazon EC2. From this directory:
#
#   EC2_TEMPLATE=my-template drover server --dir ~/drover --config ec2.yaml
#
# This has not met the real service. Read ec2.sh first, and watch the first
# VMs come and go in the console.
pools:
  - name: ec2
    # Make these agree with the launch template's instance type.
    cores: 4
    memory: 14GiB
    price: {per_hour: 0.20, per_egress_gb: 0.09, step: 1s, minimum: 60s}
    max: 10
    spending_cap: 100
    boot_time: 60s
    linger: 2m
    # ec2.sh launches instances that a power-off terminates.
    shutdown: sudo poweroff
    provider:
      kind: command
      create: sh ec2.sh create
      destroy: sh ec2.sh destroy
      list: sh ec2.sh list
