# The Python package. The build's Python environment supplies pybind11, Eigen and protoc.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

function(python_output variable code)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "${code}" OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${output}" PARENT_SCOPE)
endfunction()
python_output(pybind11_DIR "import pybind11; print(pybind11.get_cmake_dir())")
python_output(eigen_include
  "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix/include/eigen3'))")
find_package(pybind11 CONFIG REQUIRED)

set(CMAKE_INSTALL_INCLUDEDIR tensorrill/include)
set(CMAKE_INSTALL_LIBDIR tensorrill/lib)

# It has a copy of the core, since libtensorrill exports none of the internals that it needs.
function(add_extension)
  file(GLOB sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core MODULE NO_EXTRAS ${sources} ${ARGN})
  target_link_libraries(_core PRIVATE Python::NumPy Threads::Threads ${CMAKE_DL_LIBS})
  install(TARGETS _core DESTINATION tensorrill)
endfunction()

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
