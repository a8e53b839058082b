# What follows an outcome that its step does not route. An outcome that is in neither stops the run under its own name.
no-report: {again: true, times: 1}
install: {again: true, times: 5}
dependencies:
  - {again: true, times: 2}
  - {stop: checks}
crashed: {stop: no-report}
red: {stop: checks}
unproved: {stop: proof}
referred: {stop: proof}
refused: {stop: review}
conflict: {stop: integration}
mismatch: {stop: no-report}
cost-capped: {stop: budget}
inconclusive: {stop: review}
misjudged: {again: true, times: 1}
amended: {stop: question}
drifted: {stop: question}
