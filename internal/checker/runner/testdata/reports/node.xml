<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="outer #1" time="0.014299" disabled="0" errors="0" tests="2" failures="1" skipped="0">
		<testcase name="passes" time="0.004661" classname="test"/>
		<testcase name="fails" time="0.002814" classname="test" failure="'x\nok 9 - quoted\n' == 'y'">
			<failure type="testCodeFailure" message="'x\nok 9 - quoted\n' == 'y'">
Error [ERR_TEST_FAILURE]: 'x\nok 9 - quoted\n' == 'y'
    at TestContext.&lt;anonymous> (/repo/a.test.js:5:11) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 'x\nok 9 - quoted\n' == 'y'
      at TestContext.&lt;anonymous> (/repo/a.test.js:5:38)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.start (node:internal/test_runner/test:702:17)
      at TestContext.test (node:internal/test_runner/test:292:20)
      at TestContext.&lt;anonymous> (/repo/a.test.js:5:11)
      at async Test.run (node:internal/test_runner/test:797:9)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 'x\nok 9 - quoted\n',
    expected: 'y',
    operator: '=='
  }
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="later" time="0.000128" classname="test">
		<skipped type="skipped" message="not yet"/>
	</testcase>
	<testcase name="some day" time="0.000190" classname="test" failure="Failed">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="Failed">
[Error [ERR_TEST_FAILURE]: Failed] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Failed
      at TestContext.&lt;anonymous> (/repo/a.test.js:8:47)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: undefined,
    expected: undefined,
    operator: 'fail'
  }
}
		</failure>
	</testcase>
	<!-- tests 5 -->
	<!-- suites 0 -->
	<!-- pass 1 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 560.111919 -->
</testsuites>
