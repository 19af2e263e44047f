/* Makes many kinds of OpenGL call, so that sampler.trace shows how apitrace really records them.
 * The build does not compile it. To record it again:
 *     cc sampler.c -o sampler -lEGL -lGL
 *     EGL_PLATFORM=surfaceless apitrace trace --api egl -o sampler.trace ./sampler
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <string.h>

static char bytes[16384];

static void use_shaders(void) {
    const char* sources[] = {
        "#version 450\n// A \"quote\", a \\ and a call:\n// 1 glFinish()\n"
        "void main() { gl_Position = vec4(0); }\n",
        "#version 450\nout vec4 colour;\nvoid main() { colour = vec4(1); }\n"};
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; ++i) {
        GLuint shader = glCreateShader(i == 0 ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
        glShaderSource(shader, 1, &sources[i], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
}

static void use_buffers(void) {
    GLuint b[5], vao;
    glCreateBuffers(5, b);
    glCreateVertexArrays(1, &vao);
    glBindVertexArray(vao);
    glBindBufferARB(GL_ARRAY_BUFFER, b[0]);
    glBufferDataARB(GL_ARRAY_BUFFER, 1024, NULL, GL_STREAM_DRAW);
    glBufferSubDataARB(GL_ARRAY_BUFFER, 16, 32, bytes);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, NULL);
    glVertexAttribIPointer(1, 4, GL_INT, 0, NULL);
    glEnableVertexAttribArray(0);
    glEnableVertexArrayAttrib(vao, 1);
    glMapBufferRange(GL_ARRAY_BUFFER, 0, 512,
                     GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT | GL_MAP_FLUSH_EXPLICIT_BIT);
    glFlushMappedBufferRange(GL_ARRAY_BUFFER, 0, 100);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    glInvalidateBufferData(b[0]);

    glNamedBufferData(b[1], 600, bytes, GL_STATIC_DRAW);
    glNamedBufferSubData(b[1], 6, 6, bytes);
    glMapNamedBuffer(b[1], GL_WRITE_ONLY);
    glUnmapNamedBuffer(b[1]);
    glVertexArrayElementBuffer(vao, b[1]);

    const GLbitfield persistent = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    glNamedBufferStorage(b[2], 16384, NULL, persistent);
    memset((char*)glMapNamedBufferRange(b[2], 0, 16384, persistent) + 8192, 1, 64);
    glBindBufferRange(GL_UNIFORM_BUFFER, 1, b[2], 0, 256);

    glNamedBufferDataEXT(b[3], 256, bytes, GL_STATIC_COPY);
    glBindBuffersBase(GL_SHADER_STORAGE_BUFFER, 0, 1, &b[3]);
    glNamedBufferStorage(b[4], 128, bytes, 0);
    glVertexArrayVertexBuffer(vao, 2, b[4], 0, 16);
    glBindVertexBuffer(3, b[4], 0, 16);
    glCopyNamedBufferSubData(b[4], b[3], 0, 0, 16);
    glClearNamedBufferData(b[3], GL_R8, GL_RED, GL_UNSIGNED_BYTE, NULL);
    glBindBuffer(GL_TEXTURE_BUFFER, b[4]);
    glBindBuffer(GL_COPY_READ_BUFFER, b[4]);
    glBindBuffer(GL_COPY_WRITE_BUFFER, b[3]);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, 16);
}

static void use_textures(void) {
    GLuint t[8], array, rb, fb;
    glGenTextures(8, t);
    glBindTexture(GL_TEXTURE_CUBE_MAP, t[0]);
    for (GLenum face = 0; face < 6; ++face) {
        glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, 3, 8, 8, 0, GL_RGB, GL_UNSIGNED_BYTE,
                     bytes);
    }
    glGenerateMipmap(GL_TEXTURE_CUBE_MAP);
    glActiveTextureARB(GL_TEXTURE0 + 33);
    glBindTexture(GL_TEXTURE_2D, t[1]);
    glTexParameteri(GL_TEXTURE_2D, GL_GENERATE_MIPMAP, GL_FALSE);
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, 16, 16, 0, 256,
                           bytes);
    glBindMultiTextureEXT(GL_TEXTURE2, GL_TEXTURE_3D, t[2]);
    glMultiTexImage3DEXT(GL_TEXTURE2, GL_TEXTURE_3D, 0, GL_R16F, 4, 4, 4, 0, GL_RED, GL_FLOAT,
                         bytes);
    glTextureStorage2DEXT(t[3], GL_TEXTURE_2D, 1, GL_RGBA16F, 32, 32);
    glBindImageTexture(0, t[3], 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA16F);
    glCreateTextures(GL_TEXTURE_2D_ARRAY, 1, &array);
    glTextureStorage3D(array, 2, GL_SRGB8_ALPHA8, 8, 8, 3);
    glBindTextureUnit(3, array);
    glTextureView(t[4], GL_TEXTURE_2D, array, GL_RGBA8, 0, 1, 1, 1);
    glBindTextures(4, 1, &t[4]);
    glBindTexture(GL_TEXTURE_BUFFER, t[5]);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_R8, 5);
    glBindTexture(GL_TEXTURE_2D_MULTISAMPLE, t[6]);
    glTexImage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RGBA8, 32, 32, GL_TRUE);
    glBindTexture(GL_TEXTURE_2D_MULTISAMPLE, 0);

    glCreateRenderbuffers(1, &rb);
    glNamedRenderbufferStorageMultisample(rb, 4, GL_DEPTH24_STENCIL8, 32, 32);
    glCreateFramebuffers(1, &fb);
    glNamedFramebufferTexture(fb, GL_COLOR_ATTACHMENT0, t[6], 0);
    glNamedFramebufferRenderbuffer(fb, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, rb);
    glBindFramebuffer(GL_FRAMEBUFFER, fb);
    glClearBufferfi(GL_DEPTH_STENCIL, 0, 1, 0);
    glClearNamedFramebufferfv(fb, GL_COLOR, 0, (const float*)bytes);
    glDrawElementsInstanced(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, NULL, 2);

    glTextureSubImage3D(array, 1, 0, 0, 1, 2, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    glCompressedTextureSubImage2D(t[1], 0, 4, 4, 8, 8, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, 64, bytes);
    glCopyImageSubData(array, GL_TEXTURE_2D_ARRAY, 0, 0, 0, 0, array, GL_TEXTURE_2D_ARRAY, 0, 0, 0,
                       1, 2, 2, 1);
    glClearTexImage(t[3], 0, GL_RGBA, GL_FLOAT, NULL);
    glBlitNamedFramebuffer(fb, 0, 0, 0, 32, 32, 0, 0, 32, 32, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glCopyTextureSubImage2D(t[3], 0, 0, 0, 0, 0, 4, 4);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    glDeleteFramebuffers(1, &fb);
    glDeleteRenderbuffers(1, &rb);
    glDeleteTextures(8, t);
}

int main(void) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT,
                             EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 32, EGL_HEIGHT, 32, EGL_NONE};
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLConfig config;
    EGLint count;
    eglInitialize(display, NULL, NULL);
    eglBindAPI(EGL_OPENGL_API);
    eglChooseConfig(display, wanted, &config, 1, &count);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, NULL);
    if (!eglMakeCurrent(display, surface, surface, context)) return 1;
    use_shaders();
    use_buffers();
    use_textures();
    eglSwapBuffers(display, surface);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display, context);
    return 0;
}
