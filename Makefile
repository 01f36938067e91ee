# Each target sets up what it needs: a venv in .venv/ and, if none is sourced, ROS 2 in .ros/.
# The benchmarks, most studies, the model and the clip also need WIRY_DATA: see tools/settings.py.
PYTHON ?= python3
export PYTHON
BIN := .venv/bin
RUN := PYTHONPATH=$(CURDIR) $(BIN)/python
ROS := tools/with-ros --isolated python3
PYTEST := $(if $(COVERAGE),-m coverage run) -m pytest
TEST_PATH := $(CURDIR)$(if $(COVERAGE),:$(CURDIR)/tools/quick_coverage)
CORE_TESTS := --ignore test/ros --ignore test/sam --ignore test/fuzz/test_models.py

BENCHES := $(addprefix bench-,accuracy false-boxes rendered speed kernels node replay detect)
STUDIES := $(addprefix study-,ablation accuracy approach cameras carrying cold-start constellation \
	crossing evaluation few-labels footage improvement long-replay meshes objects overload parts patrol \
	picture-health real-files recordings sam scorer soak thesis training)
NEED_ROS := bench-node study-cameras study-cold-start study-objects study-overload study-soak

.PHONY: demo test lint test-core test-ros test-bounds test-sam fuzz bench venv clip picture
.PHONY: coverage test-arm test-installs test-oldest test-newest
.PHONY: sam $(BENCHES) $(STUDIES) model-indoor

demo:
	$(ROS) tools/demo.py out

# Two at a time, since the node's tests mostly wait.
test: venv
	rm -rf out/coverage
	$(MAKE) --jobs=2 --output-sync --keep-going COVERAGE=1 test-core test-ros test-bounds lint
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

coverage: venv
	$(BIN)/coverage report

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-core: venv
	PYTHONPATH=$(TEST_PATH) $(BIN)/python $(PYTEST) $(CORE_TESTS)

# What the node shares with the command line runs again here, on ROS's older numpy and OpenCV.
test-ros:
	PYTHONPATH=$(TEST_PATH)$${PYTHONPATH:+:$$PYTHONPATH} \
		$(ROS) $(PYTEST) test/ros test/perception test/io/test_messages.py

# numba checks no index unless told to. The corrupted models run here too.
test-bounds: venv
	NUMBA_BOUNDSCHECK=1 $(RUN) -m pytest $(shell find test -name 'test_*kernels.py') test/stored \
		test/fuzz/test_models.py

fuzz: venv
	NUMBA_BOUNDSCHECK=1 FUZZ_EFFORT=$(or $(FUZZ_EFFORT),10) $(RUN) -m pytest test/fuzz

# Apart from `make test` and `make bench`, because they download PyTorch and a 375 MB model.
test-sam: sam
	$(RUN) -m pytest test/sam

# Apart from `make test`, because they download every dependency again and take minutes.
test-installs: venv .versions/pytest-6.2.5 .versions/pytest-7.4.4
	$(RUN) -m pytest test/installs/test_pip.py
	$(ROS) -m pytest test/installs/test_colcon.py

.versions/pytest-%: | venv
	$(BIN)/pip install --quiet --disable-pip-version-check --target $@ pytest==$*

# Apart from `make test`, because it downloads a Python for Arm, and QEMU takes minutes to run it.
ARM_TWINS := -m test.kernels.int8.other_processor

test-arm: venv
	test "$$(PYTHON=$(BIN)/python tools/with-arm cortex-a76 $(ARM_TWINS))" = "Arm dot product"
	test "$$(tools/with-arm cortex-a72 $(ARM_TWINS))" = portable

OLDEST_PYTHON ?= 3.10
NEWEST_PYTHON ?= 3.15

test-oldest: venv
	tools/with-versions lowest-direct $(OLDEST_PYTHON) -m pytest $(CORE_TESTS)

test-newest: venv
	tools/with-versions highest $(NEWEST_PYTHON) -m pytest $(CORE_TESTS)

sam: venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[sam]'

# One at a time, since timings mean nothing when they share the machine.
bench:
	$(MAKE) --jobs=1 --keep-going --no-print-directory $(BENCHES)

MEASURE = $(if $(filter $@,$(NEED_ROS)),$(ROS),$(RUN)) -m

$(BENCHES): bench-%: venv
	$(MEASURE) tools.bench.$(subst -,_,$*) $(ARGS)

$(STUDIES): study-%: venv
	$(MEASURE) tools.studies.$(subst -,_,$*) $(ARGS)

study-sam: sam

clip: venv
	$(RUN) tools/render/clip.py

picture: venv
	$(RUN) tools/render/picture.py

model-indoor: venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[indoor]'
	$(RUN) -m tools.models.indoor.build $(ARGS)

venv: .venv/installed

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[bench,test,dev]'
	touch $@
