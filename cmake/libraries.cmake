# libtensorrill and libtensorrill_c, and what it takes to find them once they are installed.
include(CMakePackageConfigHelpers)

set(public_includes "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>"
                    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

# All that a plug-in needs.
add_library(tensorrill_headers INTERFACE)
add_library(tensorrill::headers ALIAS tensorrill_headers)
set_target_properties(tensorrill_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(tensorrill_headers INTERFACE ${public_includes})
target_compile_features(tensorrill_headers INTERFACE cxx_std_20)
install(TARGETS tensorrill_headers EXPORT tensorrill)

# `exports` are patterns of symbols. Without them, the standard library's templates would be exported too.
function(add_public_library name export_name folder exports)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} ${sources} ${ARGN})
  add_library(tensorrill::${export_name} ALIAS ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${export_name} INSTALL_RPATH "$ORIGIN")
  target_compile_definitions(${name} PRIVATE TENSORRILL_VERSION="${PROJECT_VERSION}")
  target_include_directories(${name} INTERFACE ${public_includes})
  if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    file(CONFIGURE OUTPUT ${name}.map CONTENT "{ global: ${exports}; local: *; };")
    # The pool's threads never end, so their code must stay after `dlclose`.
    target_link_options(${name} PRIVATE "LINKER:--version-script=${PROJECT_BINARY_DIR}/${name}.map"
                        LINKER:-z,nodelete)
  endif()
  install(TARGETS ${name} EXPORT tensorrill)
endfunction()

add_public_library(tensorrill tensorrill cpp/api "_ZN10tensorrill*; _ZNK10tensorrill*; _ZT?N10tensorrill*"
                   ${core_objects})
target_link_libraries(tensorrill PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(tensorrill INTERFACE cxx_std_20)

add_public_library(tensorrill_c c cpp/c_api "TF_*; TFE_*")
target_link_libraries(tensorrill_c PRIVATE tensorrill)

install(DIRECTORY cpp/include/ TYPE INCLUDE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tensorrill)
install(EXPORT tensorrill NAMESPACE tensorrill:: FILE tensorrill-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tensorrill-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/tensorrill-config.cmake "${PROJECT_BINARY_DIR}/tensorrill-config-version.cmake"
        DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(name tensorrill tensorrill_c)
  set(libraries -l${name})
  if(NOT BUILD_SHARED_LIBS)
    list(APPEND libraries -ltensorrill -pthread -ldl ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(REMOVE_DUPLICATES libraries)
    list(TRANSFORM libraries PREPEND -l REGEX "^[a-z]")
    list(JOIN libraries " " libraries)
  endif()
  configure_file(cmake/tensorrill.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
