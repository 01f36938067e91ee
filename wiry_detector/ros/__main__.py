from wiry_detector.ros.main import detector

detector()
