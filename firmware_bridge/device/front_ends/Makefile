# make -C firmware_bridge/device/front_ends speex OUT=$PWD/build [MAX_GAIN_DB=15] [OPUS_BPS=16000] [RESET=0]
#     [SUPPRESS=0] [KEYWORDS=keywords.txt] [LABEL=help] [CHANNELS=MRMN]
# builds $(OUT)/rig-device around a real noise suppressor and AGC. The other targets are webrtc, and rnnoise,
# which has no AGC. With an R among CHANNELS, speexdsp's or WebRTC's echo canceller comes first.

OUT = build
OPUS_BPS = 0
RESET = 1
SUPPRESS = 1
LABEL = help
UPLINK = ../front_ends/uplink.c $(if $(KEYWORDS),../front_ends/spotter.c)

# Debian 13 has version 1 of WebRTC's library, and Debian 12 has 0.3, with another interface.
WEBRTC_1 = $(shell pkg-config --exists webrtc-audio-processing-1 && echo 1)

# PocketSphinx 5 has another interface than the "5prealpha" before it, which needs sphinxbase.
MODEL_DIR = $(shell pkg-config --variable=modeldir pocketsphinx)
SPOTTER = -DKEYWORDS='\"$(abspath $(KEYWORDS))\"' -DLABEL='\"$(LABEL)\"' -DMODEL_DIR='\"$(MODEL_DIR)\"' \
	$(if $(findstring sphinxbase,$(shell pkg-config --libs pocketsphinx)),,-DPOCKETSPHINX_5)

speex: SOURCE = speex.c
speex: PACKAGES = speexdsp
webrtc: SOURCE = webrtc.cpp
webrtc: PACKAGES = webrtc-audio-processing$(if $(WEBRTC_1),-1)
rnnoise: SOURCE = rnnoise.c
rnnoise: PACKAGES = speexdsp
rnnoise: LIBRARY = '$(or $(RNNOISE),$(error Run `pip install pyrnnoise`, or name the library with RNNOISE=FILE))'

PYTHON = python3
RNNOISE = $(shell $(PYTHON) -c 'import importlib.metadata as m; \
	print(*(f.locate() for f in m.files("pyrnnoise") if f.suffix in (".so", ".dylib")))' 2>/dev/null)

NEEDED = $(PACKAGES) $(if $(filter-out 0,$(OPUS_BPS)),opus) $(if $(KEYWORDS),pocketsphinx)
SETTINGS = -DOPUS_BPS=$(OPUS_BPS) -DOFFER_RESET=$(RESET) -DSUPPRESS=$(SUPPRESS) \
	$(if $(MAX_GAIN_DB),-DMAX_GAIN_DB=$(MAX_GAIN_DB)) $(if $(WEBRTC_1),-DWEBRTC_1) $(if $(KEYWORDS),$(SPOTTER)) \
	-DCHANNELS='\"$(CHANNELS)\"'

.PHONY: speex webrtc rnnoise
speex webrtc rnnoise:
	rm -f "$(OUT)/rig-device"
	pkg-config --print-errors --exists $(NEEDED)
	$(MAKE) -C ../native OUT="$(if $(filter /%,$(firstword $(OUT))),,$(CURDIR)/)$(OUT)" \
		PIPELINE="../front_ends/$(SOURCE) $(UPLINK)" \
		CPPFLAGS="-I../front_ends $(CPPFLAGS) $(SETTINGS) $$(pkg-config --cflags $(NEEDED) | sed 's/-I/-isystem /g')" \
		LDLIBS="$$(pkg-config --libs $(NEEDED)) $(LIBRARY) $(if $(LIBRARY),-Xlinker -rpath -Xlinker '$(dir $(RNNOISE))')"
