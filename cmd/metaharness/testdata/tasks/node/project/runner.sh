#!/bin/sh
exec node --test --test-reporter=junit --test-reporter-destination=report.xml
