# add_onnx_example(<name>) builds main.cpp against ONNX Runtime.
find_package(onnxruntime REQUIRED NO_MODULE)
find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

function(add_onnx_example name)
  add_executable(${name} main.cpp)
  target_include_directories(${name} SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
  target_link_libraries(${name} PRIVATE mobius::compiled nlohmann_json::nlohmann_json
                                        onnxruntime::onnxruntime)
endfunction()
