include(../common/onnx/onnx.cmake)
add_onnx_example(real_models)
