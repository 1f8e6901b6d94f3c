<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="editing" tests="1" failures="0" errors="0" skipped="0" time="0.924">
    <testcase classname="editing" name="greet" time="0.924">
      <system-out>/tmp/metaharness-sample/batch/2/runs/editing/greet-1-322c9ffab9cc/1/record</system-out>
    </testcase>
  </testsuite>
</testsuites>
