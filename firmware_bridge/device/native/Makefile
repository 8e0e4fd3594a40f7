# make -C firmware_bridge/device/native OUT=$PWD/build [PIPELINE="$PWD/a.c $PWD/b.cpp"] [CFLAGS=...]
# builds $(OUT)/rig-device. With -C, a relative path starts from this directory.

OUT = build
PIPELINE = example_pipeline.c
PROJECT = $(basename $(notdir $(firstword $(PIPELINE))))
VERSION = native
CFLAGS ?= -O2 -Wall -Wextra
CXXFLAGS ?= $(CFLAGS)

CORE = ../rig_bridge/core
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
CXX_SOURCES = $(filter %.cpp %.cc %.cxx,$(PIPELINE))
COMPILE_C = $(CC) -std=gnu11 -I. -I$(CORE) $(CPPFLAGS) $(CFLAGS) \
	-DRIG_PROJECT='"$(PROJECT)"' -DRIG_VERSION='"$(VERSION)"' -DRIG_BUILD_SHA256=$(1) \
	main.c $(CORE)/rig_bridge.c $(CORE)/rig_bridge_frame.c

# Each takes the build's hash, and the program's name.
ifeq ($(CXX_SOURCES),)
BUILD = $(COMPILE_C) $(LDFLAGS) $(PIPELINE) $(LDLIBS) -lm -o "$(OUT)/$(2)"
else
BUILD = $(COMPILE_C) $(filter %.c,$(PIPELINE)) -r -nostdlib -o "$(OUT)/rig-device.o" && \
	$(CXX) -I. $(CPPFLAGS) $(CXXFLAGS) $(LDFLAGS) "$(OUT)/rig-device.o" $(filter-out %.c,$(PIPELINE)) \
	$(LDLIBS) -o "$(OUT)/$(2)"
endif
HASH = $$($(SHA256) < "$(OUT)/rig-device.unnamed" | cut -c1-64 | sed 's/../0x&,/g')

# Always rebuilt, and removed first: a stale program would pass for firmware that was never tested.
# Its identity is the hash of a first build, which covers every header, flag and static library.
.PHONY: device
device:
	mkdir -p "$(OUT)"
	rm -f "$(OUT)/rig-device"
	$(call BUILD,0,rig-device.unnamed)
	$(call BUILD,$(HASH),rig-device)
	rm -f "$(OUT)/rig-device.unnamed" "$(OUT)/rig-device.o"
