cmake_minimum_required(VERSION 3.24)
project(tensorrill LANGUAGES CXX)

option(TENSORRILL_CUDA "Also build the library that runs graphs on NVIDIA GPUs" OFF)
option(TENSORRILL_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Only the kernels gain from -O3, and they ask for it below.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

# The build's Python environment supplies pybind11, Eigen and protoc.
function(python_output variable code)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "${code}" OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${output}" PARENT_SCOPE)
endfunction()
python_output(pybind11_DIR "import pybind11; print(pybind11.get_cmake_dir())")
python_output(eigen_include
  "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix/include/eigen3'))")
find_package(pybind11 CONFIG REQUIRED)

include_directories(cpp)
include_directories(SYSTEM "${eigen_include}")
add_compile_definitions(EIGEN_MPL2_ONLY)
# Integers wrap as in TensorFlow, and a multiply and an add fuse only where a routine asks for it.
set(cxx_options -Wall -Wextra -fwrapv -fno-math-errno -ffp-contract=off $<$<BOOL:${TENSORRILL_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

file(GLOB core_sources CONFIGURE_DEPENDS
     cpp/base/*.cpp cpp/simd/*.cpp cpp/linalg/*.cpp cpp/graph/*.cpp cpp/ops/*.cpp cpp/formats/*.cpp
     cpp/device/*.cpp cpp/kernels/*.cpp cpp/kernels/gpu/*.cpp
     cpp/passes/*.cpp cpp/runtime/*.cpp cpp/session/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/cpu/*.cpp)
set_source_files_properties(${kernel_sources} cpp/base/convert.cpp PROPERTIES COMPILE_OPTIONS -O3)
add_library(tensorrill_core STATIC ${core_sources} ${kernel_sources})
target_link_libraries(tensorrill_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# cpp/simd/isa is compiled once per instruction set; the best that the processor has is chosen at run time.
file(GLOB isa_sources CONFIGURE_DEPENDS cpp/simd/isa/*.cpp)
function(add_instruction_set name)
  add_library(tensorrill_${name} OBJECT ${isa_sources})
  target_compile_definitions(tensorrill_${name} PRIVATE TENSORRILL_ISA=${name})
  target_compile_options(tensorrill_${name} PRIVATE -O3 -ffp-contract=fast ${ARGN})
  target_sources(tensorrill_core PRIVATE $<TARGET_OBJECTS:tensorrill_${name}>)
endfunction()
add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma -mf16c)
  add_instruction_set(avx512 -mavx2 -mfma -mf16c -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()

if(TENSORRILL_CUDA)
  add_subdirectory(cpp/kernels/cuda)
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_core MODULE NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE tensorrill_core Python::NumPy)
install(TARGETS _core DESTINATION tensorrill)

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/proto" proto/*.proto)
list(TRANSFORM protos PREPEND "${PROJECT_SOURCE_DIR}/proto/" OUTPUT_VARIABLE proto_paths)
add_custom_command(
  OUTPUT descriptors.binpb
  COMMAND Python::Interpreter -m grpc_tools.protoc "-I${PROJECT_SOURCE_DIR}/proto"
          --descriptor_set_out=descriptors.binpb ${protos}
  DEPENDS ${proto_paths}
  VERBATIM)
add_custom_target(descriptors ALL DEPENDS descriptors.binpb)
install(FILES "${PROJECT_BINARY_DIR}/descriptors.binpb" DESTINATION tensorrill)
