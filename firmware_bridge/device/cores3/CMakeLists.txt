cmake_minimum_required(VERSION 3.16)

# Each build keeps its own settings, so that one for residents cannot inherit the bench's.
set(SDKCONFIG "${CMAKE_BINARY_DIR}/sdkconfig")
set(EXTRA_COMPONENT_DIRS "${CMAKE_CURRENT_LIST_DIR}/../rig_bridge")
include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(cores3_rig)
