<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="read-only" tests="1" failures="1" errors="0" skipped="0" time="1.036">
    <testcase classname="read-only" name="greet" time="1.036">
      <failure type="failed" message="the check exited with 2">grep: greeting: No such file or directory&#xA;</failure>
      <system-out>/tmp/metaharness-sample/batch/1/runs/read-only/greet-1-5948486d0a05/1/record</system-out>
    </testcase>
  </testsuite>
</testsuites>
