#include "microphone.h"

#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

#include "driver/i2c_master.h"
#include "driver/i2s_std.h"
#include "esp_attr.h"
#include "esp_codec_dev.h"
#include "esp_codec_dev_defaults.h"
#include "esp_system.h"
#include "rig_bridge_esp.h"
#include "sdkconfig.h"

enum { RATE_HZ = 16000, DMA_BUFFERS = 8, I2C_TIMEOUT_MS = 100, RAIL_SETTLE_MS = 50 };

enum {
    AXP2101_ADDRESS = 0x34,
    AXP2101_LDO_ENABLE = 0x90,
    AXP2101_ALDO1_VOLTAGE = 0x92,
    AXP2101_ALDO2_VOLTAGE = 0x93,
    AXP2101_ALDO3_VOLTAGE = 0x94,
    AXP2101_ALDO1_TO_3 = 0x07,
    AXP2101_1V8 = 0x0D,
    AXP2101_3V3 = 0x1C,
};

enum { ES7210_MIC1_GAIN = 0x43, ES7210_MIC2_GAIN = 0x44, ES7210_GAIN_ENABLE = 0x10, ES7210_GAIN_BITS = 0x1F };

_Static_assert(CONFIG_CORES3_MIC_GAIN_DB % 3 == 0, "The ES7210's gain goes in steps of 3 dB");

static esp_codec_dev_handle_t codec;

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        esp_system_abort(otherwise);
    }
}

static i2c_master_bus_handle_t open_i2c(void)
{
    const i2c_master_bus_config_t config = {
        .i2c_port = I2C_NUM_1,
        .sda_io_num = GPIO_NUM_12,
        .scl_io_num = GPIO_NUM_11,
        .clk_source = I2C_CLK_SRC_DEFAULT,
        .glitch_ignore_cnt = 7,
        .flags.enable_internal_pullup = true,
    };
    i2c_master_bus_handle_t bus;
    ESP_ERROR_CHECK(i2c_new_master_bus(&config, &bus));
    return bus;
}

static void write_register(i2c_master_dev_handle_t chip, uint8_t address, uint8_t value)
{
    const uint8_t bytes[] = {address, value};
    ESP_ERROR_CHECK(i2c_master_transmit(chip, bytes, sizeof bytes, I2C_TIMEOUT_MS));
}

/* ALDO2 feeds the ES7210 and ALDO3 the microphones. ALDO1 feeds the amplifier, which is on the same
 * I2S clock lines and so should not be left unpowered. */
static void power_audio_rails(i2c_master_bus_handle_t bus)
{
    const i2c_device_config_t config = {
        .dev_addr_length = I2C_ADDR_BIT_LEN_7,
        .device_address = AXP2101_ADDRESS,
        .scl_speed_hz = 400000,
    };
    i2c_master_dev_handle_t chip;
    ESP_ERROR_CHECK(i2c_master_bus_add_device(bus, &config, &chip));

    write_register(chip, AXP2101_ALDO1_VOLTAGE, AXP2101_1V8);
    write_register(chip, AXP2101_ALDO2_VOLTAGE, AXP2101_3V3);
    write_register(chip, AXP2101_ALDO3_VOLTAGE, AXP2101_3V3);

    const uint8_t address = AXP2101_LDO_ENABLE;
    uint8_t enabled;
    ESP_ERROR_CHECK(i2c_master_transmit_receive(chip, &address, 1, &enabled, 1, I2C_TIMEOUT_MS));
    write_register(chip, address, enabled | AXP2101_ALDO1_TO_3);
    vTaskDelay(pdMS_TO_TICKS(RAIL_SETTLE_MS));
}

static bool IRAM_ATTR on_overrun(i2s_chan_handle_t channel, i2s_event_data_t *event, void *context)
{
    (void)channel;
    (void)event;
    (void)context;
    rig_bridge_esp_overrun();
    return false;
}

static i2s_chan_handle_t open_i2s(void)
{
    i2s_chan_config_t channel_config = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_1, I2S_ROLE_MASTER);
    channel_config.dma_desc_num = DMA_BUFFERS;
    channel_config.dma_frame_num = MICROPHONE_CHUNK_SAMPLES;
    const i2s_std_config_t config = {
        .clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(RATE_HZ),
        .slot_cfg = I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_16BIT, I2S_SLOT_MODE_STEREO),
        .gpio_cfg = {
            .mclk = GPIO_NUM_0,
            .bclk = GPIO_NUM_34,
            .ws = GPIO_NUM_33,
            .dout = I2S_GPIO_UNUSED,
            .din = GPIO_NUM_14,
        },
    };
    const i2s_event_callbacks_t callbacks = {.on_recv_q_ovf = on_overrun};

    i2s_chan_handle_t channel;
    ESP_ERROR_CHECK(i2s_new_channel(&channel_config, NULL, &channel));
    ESP_ERROR_CHECK(i2s_channel_init_std_mode(channel, &config));
    ESP_ERROR_CHECK(i2s_channel_register_event_callback(channel, &callbacks, NULL));
    ESP_ERROR_CHECK(i2s_channel_enable(channel)); /* last: an enabled channel takes no callbacks */
    return channel;
}

static void open_codec(i2c_master_bus_handle_t bus, i2s_chan_handle_t channel)
{
    audio_codec_i2c_cfg_t i2c = {.port = I2C_NUM_1, .addr = ES7210_CODEC_DEFAULT_ADDR, .bus_handle = bus};
    /* Not MIC3, the loudspeaker's reference: a third input puts the chip in TDM, and this app plays nothing. */
    es7210_codec_cfg_t es7210 = {
        .ctrl_if = audio_codec_new_i2c_ctrl(&i2c),
        .mic_selected = ES7210_SEL_MIC1 | ES7210_SEL_MIC2,
    };
    audio_codec_i2s_cfg_t i2s = {.port = I2S_NUM_1, .rx_handle = channel};
    esp_codec_dev_cfg_t device = {
        .dev_type = ESP_CODEC_DEV_TYPE_IN,
        .codec_if = es7210_codec_new(&es7210),
        .data_if = audio_codec_new_i2s_data(&i2s),
    };
    require(device.codec_if != NULL, "microphone: the ES7210 does not answer on I2C");

    esp_codec_dev_sample_info_t format = {.bits_per_sample = 16, .channel = MICROPHONES, .sample_rate = RATE_HZ};
    codec = esp_codec_dev_new(&device);
    require(esp_codec_dev_open(codec, &format) == ESP_CODEC_DEV_OK, "microphone: cannot open the ES7210");
}

/* Opening leaves 0 dB. esp_codec_dev_set_in_gain() hides I2C errors and turns 33 dB into 30, so the
 * register is written directly and read back: the gain that Hello reports is the gain in the chip. */
static void set_gain(int address)
{
    const int wanted = ES7210_GAIN_ENABLE | CONFIG_CORES3_MIC_GAIN_DB / 3;
    int actual = 0;
    require(esp_codec_dev_write_reg(codec, address, wanted) == ESP_CODEC_DEV_OK &&
                esp_codec_dev_read_reg(codec, address, &actual) == ESP_CODEC_DEV_OK &&
                (actual & ES7210_GAIN_BITS) == wanted,
            "microphone: the ES7210 did not take its gain");
}

void microphone_start(void)
{
    i2c_master_bus_handle_t bus = open_i2c();
    power_audio_rails(bus);
    open_codec(bus, open_i2s());
    set_gain(ES7210_MIC1_GAIN);
    set_gain(ES7210_MIC2_GAIN);
}

void microphone_read_both(int16_t samples[MICROPHONES * MICROPHONE_CHUNK_SAMPLES])
{
    int status = esp_codec_dev_read(codec, samples, MICROPHONES * MICROPHONE_CHUNK_SAMPLES * sizeof *samples);
    require(status == ESP_CODEC_DEV_OK, "microphone: I2S delivers no audio");
}
