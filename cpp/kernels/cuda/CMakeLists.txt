# The CUDA library. The core loads it on demand, and links nothing of it.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # The last also as PTX, which the driver compiles for newer GPUs.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
find_package(CUDAToolkit 13 REQUIRED)
if(NOT DEFINED CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
enable_language(CUDA)

# cuBLAS and cuDNN come from NVIDIA's wheels if the build's Python has them, and otherwise from the system.
if(TENSORRILL_PYTHON)
  python_output(wheels "import sys; print(*(f'{p}/nvidia/{n}' for p in sys.path for n in ('cu13', 'cudnn')), sep=';')")
endif()
set(roots ${wheels} "${CUDAToolkit_LIBRARY_DIR}/..")
find_path(cublas_include cublas_v2.h HINTS ${roots} PATH_SUFFIXES include REQUIRED NO_CACHE)
find_path(cudnn_include cudnn.h HINTS ${roots} PATH_SUFFIXES include REQUIRED NO_CACHE)
find_library(cublas libcublas.so.13 HINTS ${roots} PATH_SUFFIXES lib lib64 REQUIRED NO_CACHE)
find_library(cudnn libcudnn.so.9 HINTS ${roots} PATH_SUFFIXES lib lib64 REQUIRED NO_CACHE)

file(GLOB sources CONFIGURE_DEPENDS *.cu)
add_library(tensorrill_cuda MODULE ${sources} ../../base/dtype.cpp ../../base/error.cpp ../../base/shape.cpp)
set_target_properties(tensorrill_cuda PROPERTIES
  CUDA_STANDARD 20
  CUDA_VISIBILITY_PRESET hidden
  CUDA_RUNTIME_LIBRARY Static
  INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib;$ORIGIN/../../nvidia/cudnn/lib;${CUDAToolkit_LIBRARY_DIR}")
set(options --expt-relaxed-constexpr --extended-lambda --ftz=true -Xcompiler=-Wall,-Wextra,-fwrapv
            $<$<BOOL:${TENSORRILL_WERROR}>:--Werror=all-warnings>)
target_compile_options(tensorrill_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
# The wheels' folder may hold another version's CUDA headers, so the compiler's own come first.
target_include_directories(tensorrill_cuda SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} "${cublas_include}" "${cudnn_include}")
target_link_libraries(tensorrill_cuda PRIVATE "${cublas}" "${cudnn}")
target_link_options(tensorrill_cuda PRIVATE LINKER:--no-undefined)
install(TARGETS tensorrill_cuda DESTINATION "${CMAKE_INSTALL_LIBDIR}")
